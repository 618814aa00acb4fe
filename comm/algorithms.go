package comm

import (
	"fmt"
	"slices"

	"github.com/accel/accel"
)

// The collectives in host memory are built from messages between pairs of ranks, and reduce in Go. A network's own
// collectives could not be cancelled or say who is missing, and would leave the order of a sum and the fate of a NaN open.

const (
	// A reduction takes in about roundSize bytes at a time, which stay in the cache until they are passed on.
	roundSize = 256 << 10
	minPiece  = 32 << 10

	alignment = 64
)

// blocks is runs of bytes of one length at even steps, usually one for each rank.
type blocks struct {
	data         []byte
	step, length int
}

func (b blocks) at(i int) []byte { return cut(b.data, i*b.step, b.length) }

// cut returns as much of the range as data has.
func cut(data []byte, offset, length int) []byte {
	offset = min(offset, len(data))
	return data[offset:min(offset+length, len(data))]
}

// shard returns one of that many nearly equal parts.
func shard(data []byte, i, parts int) []byte {
	length := ((len(data)+parts-1)/parts + alignment - 1) &^ (alignment - 1)
	return cut(data, i*length, length)
}

// exchange is one segment of a call, in host memory. Its input and output are the same for a call in place.
type exchange struct {
	*link
	*call
	in, out blocks
}

func (e *exchange) self() int { return e.link.group.rank }

// outgoing returns what this rank contributes to another's result, or to its own.
func (e *exchange) outgoing(rank int) []byte {
	switch {
	case e.kind == reduce && rank != e.root, e.kind == transfer && rank != e.to:
		return nil
	case e.kind == reduceScatter, e.kind == allToAll:
		return e.in.at(rank)
	}
	return e.in.at(0)
}

// incoming returns where a rank's contribution goes, if it is not reduced.
func (e *exchange) incoming(rank int) []byte {
	switch {
	case e.kind == allGather, e.kind == allToAll:
		return e.out.at(rank)
	case e.kind == broadcast && rank == e.root, e.kind == transfer && rank == e.from:
		return e.out.at(0)
	}
	return nil
}

func isEager(data []byte) bool { return len(data) <= eagerSize }

// run needs the sequencer held. A rank whose input is spoiled still takes its part, so that the others stay in step.
func (e *exchange) run(ranks []int, inputFault error) error {
	for _, rank := range ranks {
		h := e.headerFor(rank)
		payload := e.outgoing(rank)
		if inputFault != nil && (e.kind != transfer || rank == e.to) {
			h.status = spoiled
		}
		if !isEager(payload) {
			payload = nil
		}
		e.exchangeHeader(rank, h, payload)
	}
	if err := e.awaitAgreement(ranks); err != nil {
		return err
	}
	var spoiledRanks []int
	for _, rank := range ranks {
		if e.peers[rank].received.status == spoiled {
			spoiledRanks = append(spoiledRanks, rank)
		}
	}
	if err := e.move(ranks); err != nil || spoiledRanks == nil {
		return err
	}
	return fmt.Errorf("an earlier %w spoiled the input of %s", accel.ErrFault, nameRanks(spoiledRanks))
}

func (e *exchange) move(ranks []int) (err error) {
	switch small := max(e.in.length, e.out.length) <= eagerSize; {
	case small && e.kind.reduces():
		for _, rank := range ranks {
			e.parts[rank] = e.peers[rank].payload
		}
		e.combine(e.out.at(0), e.outgoing(e.self()))
		return nil
	case e.kind == reduceScatter:
		err = e.reduceBlocks()
	case e.kind.reduces():
		err = e.reduceShards()
	case e.kind == broadcast && !small && len(ranks) > 1:
		err = e.broadcastShards()
	default:
		ranks = e.deliver(ranks)
		if len(ranks) == 0 {
			return nil
		}
	}
	if err == nil {
		err = e.wait(&e.header)
	}
	if err != nil {
		return err
	}
	// Bulk data is read straight from a tensor. If its rank gave up meanwhile, the tensor may have changed.
	for _, rank := range ranks {
		e.exchangeHeader(rank, header{signature: signature{kind: finished}, call: e.header.call}, nil)
	}
	return e.awaitAgreement(ranks)
}

// deliver moves each block directly, and returns the ranks with which that takes more than the header.
func (e *exchange) deliver(ranks []int) (bulky []int) {
	for _, rank := range ranks {
		room := e.incoming(rank)
		data := e.outgoing(rank)
		if isEager(room) {
			copy(room, e.peers[rank].payload)
		} else {
			e.receive(rank, room)
		}
		if !isEager(data) {
			e.send(rank, data)
		}
		if !isEager(room) || !isEager(data) {
			bulky = append(bulky, rank)
		}
	}
	copy(e.incoming(e.self()), e.outgoing(e.self()))
	return bulky
}

// combine reduces the other ranks' parts and this one's own.
func (e *exchange) combine(result, own []byte) {
	e.parts[e.self()] = own
	e.reducer.reduce(result, e.parts, e.sends.dtype, e.op)
}

// pieces returns the room for each rank's part of one round.
func (e *exchange) pieces() blocks {
	length := max(roundSize/len(e.others)&^(alignment-1), minPiece)
	if e.scratch == nil {
		e.scratch = make([]byte, length*len(e.peers))
	}
	return blocks{e.scratch, length, length}
}

// round gives each rank the bytes that it is to reduce, and reduces this rank's.
func (e *exchange) round(result []byte, partFor func(rank int) []byte) error {
	own := partFor(e.self())
	pieces := e.pieces()
	for _, rank := range e.others {
		e.parts[rank] = pieces.at(rank)[:len(own)]
		e.receive(rank, e.parts[rank])
		e.send(rank, partFor(rank))
	}
	err := e.wait(&e.header)
	if err == nil {
		e.combine(result, own)
	}
	return err
}

func (e *exchange) reduceBlocks() error {
	for offset, length := 0, e.pieces().length; offset < e.out.length; offset += length {
		if err := e.round(cut(e.out.at(0), offset, length), func(rank int) []byte { return cut(e.in.at(rank), offset, length) }); err != nil {
			return err
		}
	}
	return nil
}

// reduceShards has each rank reduce a shard and pass it on, so that none sends more than twice the tensor. One round's
// results travel with the next one's operands, and the last's are left in the batch.
func (e *exchange) reduceShards() error {
	self := e.self()
	size := len(e.peers)
	keeps := e.out.data != nil
	for window := range slices.Chunk(e.in.at(0), e.pieces().length*size) {
		result := shard(window, self, size)
		if !keeps {
			result = e.pieces().at(self)[:len(result)]
		}
		if err := e.round(result, func(rank int) []byte { return shard(window, rank, size) }); err != nil {
			return err
		}
		for _, rank := range e.others {
			if keeps {
				e.receive(rank, shard(window, rank, size))
			}
			if e.kind == allReduce || rank == e.root {
				e.send(rank, result)
			}
		}
	}
	return nil
}

// broadcastShards has the root deal out shards that the others then swap, so that it sends each byte once. The swap
// is left in the batch.
func (e *exchange) broadcastShards() error {
	self, size := e.self(), len(e.peers)
	shardOf := func(data blocks, rank int) []byte { return shard(data.at(0), (rank-e.root+size)%size-1, size-1) }
	if self == e.root {
		for _, rank := range e.others {
			e.send(rank, shardOf(e.in, rank))
		}
		return nil
	}
	e.receive(e.root, shardOf(e.out, self))
	if err := e.wait(&e.header); err != nil {
		return err
	}
	for _, rank := range e.others {
		if rank != e.root {
			e.receive(rank, shardOf(e.out, rank))
			e.send(rank, shardOf(e.out, self))
		}
	}
	return nil
}
