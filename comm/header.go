package comm

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/dist/fabric"
)

// Every call begins with each rank sending a header to each other rank in it. A small payload is sent eagerly, with it.
const (
	headerVersion = 1
	headerSize    = 40
	eagerSize     = fabric.SmallMessage - headerSize
)

type kind uint8

const (
	allReduce kind = iota + 1
	reduce
	reduceScatter
	broadcast
	allGather
	allToAll
	transfer
	barrier
	subgroup
	join
	leave
	finished // all that the sender lent has been taken, and was sound until then
)

var kindNames = map[kind]string{
	allReduce: "AllReduce", reduce: "Reduce", reduceScatter: "ReduceScatter", broadcast: "Broadcast", allGather: "AllGather",
	allToAll: "AllToAll", transfer: "Send or Receive", barrier: "Barrier", subgroup: "Subgroup", join: "Join", leave: "Leave",
}

func (k kind) reduces() bool { return k == allReduce || k == reduce || k == reduceScatter }

// extent is the elements of one block. The zero value is no block at all.
type extent struct {
	dtype dtype.DType
	count int
}

func (l extent) size() int      { return l.count * l.dtype.Size() }
func (l extent) String() string { return fmt.Sprintf("%d %s elements", l.count, l.dtype) }

// signature is what two ranks must agree on.
type signature struct {
	kind     kind
	op       Op
	root     int // for a subgroup, a hash of its ranks
	sends    extent
	receives extent // differs from sends only in a transfer
}

func (t signature) mirrored() signature {
	t.sends, t.receives = t.receives, t.sends
	return t
}

func (t signature) String() string {
	text := kindNames[t.kind]
	switch {
	case t.kind == subgroup:
		return fmt.Sprintf("%s of the ranks with checksum %04x", text, uint16(t.root))
	case t.kind == transfer && t.sends != extent{} && t.receives != extent{}:
		return fmt.Sprintf("SendReceive of %s for %s", t.sends, t.receives)
	case t.kind == transfer && t.sends != extent{}:
		return "Send of " + t.sends.String()
	case t.kind == transfer && t.receives != extent{}:
		return "Receive of " + t.receives.String()
	case t.sends == extent{}:
		return text
	case t.kind.reduces():
		text += " (" + t.op.String() + ")"
	}
	text += " of " + t.sends.String()
	switch t.kind {
	case reduce, broadcast:
		return fmt.Sprintf("%s with root %d", text, t.root)
	case reduceScatter, allToAll:
		return text + " for each rank"
	default:
		return text
	}
}

type status uint8

// From refused on, the payload is the reason. From aborted on, the header is all that its sender will send.
const (
	sound   status = iota
	spoiled        // by a fault in what the sender's call reads
	refused        // by the sender's own checks
	aborted
	abortedOnMismatch
	abortedOnTimeout
)

func statusOf(cause error) status {
	switch {
	case errors.Is(cause, ErrMismatch):
		return abortedOnMismatch
	case errors.Is(cause, ErrTimeout):
		return abortedOnTimeout
	}
	return aborted
}

type header struct {
	signature
	status status
	call   uint64 // the sender's count, for errors
}

// put writes a message, and returns its length.
func (h *header) put(message, payload []byte) int {
	payload = payload[:min(len(payload), eagerSize)]
	copy(message, []byte{headerVersion, byte(h.kind), byte(h.op), byte(h.status), byte(h.sends.dtype), byte(h.receives.dtype)})
	binary.LittleEndian.PutUint16(message[6:], uint16(len(payload)))
	for i, word := range [...]uint64{h.call, uint64(h.root), uint64(h.sends.count), uint64(h.receives.count)} {
		binary.LittleEndian.PutUint64(message[8+8*i:], word)
	}
	return headerSize + copy(message[headerSize:], payload)
}

// parse takes the room in which a message arrived.
func parse(message []byte) (header, []byte) {
	if message[0] != headerVersion {
		return header{status: aborted}, fmt.Appendf(nil, "it speaks version %d of accel's collectives, and this rank %d", message[0], headerVersion)
	}
	word := func(i int) int { return int(binary.LittleEndian.Uint64(message[8+8*i:])) }
	t := signature{kind(message[1]), Op(message[2]), word(1), extent{dtype.DType(message[4]), word(2)}, extent{dtype.DType(message[5]), word(3)}}
	length := min(int(binary.LittleEndian.Uint16(message[6:])), eagerSize)
	return header{t, status(message[3]), uint64(word(0))}, message[headerSize:][:length]
}

// matches reports whether the two headers are of one call.
func (h *header) matches(other *header) bool {
	if h.status >= refused || other.status >= refused {
		return h.status == other.status && h.kind == other.kind
	}
	return h.signature == other.mirrored()
}

func (h *header) describe(payload []byte) string {
	switch {
	case h.kind == leave:
		return "left the group"
	case h.status == refused:
		return fmt.Sprintf("could not make call %d, %s (%s)", h.call, kindNames[h.kind], payload)
	}
	return fmt.Sprintf("made call %d, %s", h.call, h.signature)
}

// nameRanks returns text such as "rank 2" or "ranks 0-3, 7".
func nameRanks(ranks []int) string {
	ranks = slices.Compact(slices.Sorted(slices.Values(ranks)))
	if len(ranks) == 1 {
		return "rank " + strconv.Itoa(ranks[0])
	}
	var runs []string
	for len(ranks) > 0 {
		length := 1
		for length < len(ranks) && ranks[length] == ranks[0]+length {
			length++
		}
		if length < 3 {
			runs = append(runs, strconv.Itoa(ranks[0]))
			ranks = ranks[1:]
		} else {
			runs = append(runs, fmt.Sprint(ranks[0], "-", ranks[length-1]))
			ranks = ranks[length:]
		}
	}
	return "ranks " + strings.Join(runs, ", ")
}
