package stress

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/accel/accel"
	. "github.com/accel/accel/internal/testing/testenv"
)

const (
	weightsSize = 3<<20 + 512 // several chunks of staging
	hugeSize    = 300 << 20   // more than may be pending

	// hangAfter turns a deadlock into a failure. It is no measure of speed.
	hangAfter = time.Minute
)

// transferWeights writes or reads all of a site's weights. In any order of such calls, their bytes are all alike.
func (u *user) transferWeights(ctx context.Context, on *site) error {
	s, value := u.stream(on), []byte{byte(u.Uint32())}
	switch u.IntN(4) {
	case 0:
		return s.Fill(on.weights, value)
	case 1:
		return s.Upload(on.weights, bytes.Repeat(value, weightsSize))
	}
	got := make([]byte, weightsSize)
	if err := s.Download(ctx, got, on.weights); err != nil {
		return err
	}
	if alike := bytes.Count(got, got[:1]); alike != len(got) {
		return fmt.Errorf("the weights of %v are torn: %d of %d bytes are like the first", on.Device, alike, len(got))
	}
	return nil
}

// stepOnHost takes a step in a host function, with each of its three operations on any stream.
func (u *user) stepOnHost(ctx context.Context, p part, term uint32) error {
	pinned := Must(p.AllocPinned(ctx, p.buffer.Size()))
	defer pinned.Free()
	work := func(_ context.Context, args [][]byte, inputFault error) error {
		for word := args[0]; len(word) > 0; word = word[4:] {
			binary.LittleEndian.PutUint32(word, 7*binary.LittleEndian.Uint32(word)+term)
		}
		return inputFault
	}
	p.expectStep(7, term)
	return errors.Join(
		u.stream(p.site).Copy(pinned, p.buffer),
		u.stream(p.site).RunOnHost("step", work, accel.Use{Buffer: pinned, Reads: true, Writes: true}),
		u.stream(p.site).Copy(p.buffer, pinned))
}

// abandonSteps queues steps on a stream of their own, and abandons them. The part must then hold the result of them
// all, or else be spoiled. Nobody else may notice, though the stream's queue has been others' and will be again.
func (u *user) abandonSteps(ctx context.Context, p part, term uint32) error {
	s := Must(p.NewStream(accel.StreamOptions{}))
	var err error
	for range 1 + u.IntN(8) {
		p.expectStep(9, term)
		err = errors.Join(err, step(s, p.buffer, 9, term))
	}
	err = errors.Join(err, s.Abandon())
	s.Close()
	if err != nil {
		return err
	}
	if err := p.check(ctx, u.stream(p.site)); !errors.Is(err, accel.ErrAbandoned) {
		return err
	}
	return u.stream(p.site).Upload(p.buffer, Must(binary.Append(nil, binary.LittleEndian, p.want)))
}

// stallOnHugeFree blocks a shared stream in a host function whose argument is huge and freed. The function waits for
// calls that have no need of it, so they must not wait for the function.
func (u *user) stallOnHugeFree(ctx context.Context, on *site) error {
	if !on.SharesHostMemory() || !on.stalling.TryLock() { // one at a time, to spare memory
		return nil
	}
	defer on.stalling.Unlock()
	ctx, finish := context.WithTimeout(ctx, hangAfter)
	defer finish()
	owner := Must(on.NewStream(accel.StreamOptions{})).WithContext(ctx)
	defer owner.Close()
	huge, err := owner.Alloc(hugeSize)
	if err != nil {
		return err
	}
	blocked := on.streams[1+u.IntN(len(on.streams)-1)]
	err = blocked.RunOnHost("stall", func(context.Context, [][]byte, error) error {
		<-ctx.Done()
		return nil
	}, accel.Use{Buffer: huge, Reads: true})
	huge.Free()

	large, allocErr := owner.Alloc(hugeSize / 3)
	large.Free()
	err = errors.Join(err, allocErr, owner.Fill(on.weights, []byte{1}))
	finish()
	return errors.Join(err, blocked.Synchronize(context.WithoutCancel(ctx)), on.EmptyCache(context.WithoutCancel(ctx)))
}
