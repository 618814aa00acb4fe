package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/accel/accel/internal/dist/rankenv"
	. "github.com/accel/accel/internal/testing/testenv"
)

// PyTorch's own store is met in internal/testing/cluster.

func joined(offers []string) string { return strings.Join(offers, "+") }

// launchersStore returns the place of rank 0 in a job whose store outlives its ranks.
func launchersStore(t *testing.T, size int) rankenv.Place {
	listener := Must(listen(t.Context(), "127.0.0.1", "0"))
	t.Cleanup(serve(listener))
	return rankenv.Place{Size: size, Store: listener.Addr().String(), LauncherServesStore: true}
}

// meetAll starts rank 0 last, and requires one verdict of all the offers.
func meetAll(t *testing.T, p rankenv.Place, attempt string) {
	verdicts, offers, errs := make([]string, p.Size), make([]string, p.Size), make([]error, p.Size)
	var all sync.WaitGroup
	for rank := range p.Size {
		own := p
		own.Rank = rank
		offers[rank] = fmt.Sprint(attempt, "\x00", rank)
		all.Go(func() {
			if rank == 0 {
				time.Sleep(30 * time.Millisecond)
			}
			verdicts[rank], errs[rank] = Meet(t.Context(), own, offers[rank], joined)
		})
	}
	all.Wait()
	OK(t, errors.Join(errs...))
	for _, verdict := range verdicts {
		Equal(t, verdict, joined(offers))
	}
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestRank0ServesTheStoreOnlyWhileTheRanksMeet(t *testing.T) {
	taken := Must(listen(t.Context(), "127.0.0.1", "0"))
	p := rankenv.Place{Size: 5, Store: taken.Addr().String()}
	Fails(t, ErrorOf(Meet(t.Context(), p, "", joined)), nil, "choose another MASTER_PORT")
	OK(t, taken.Close())
	meetAll(t, p, "first")
	meetAll(t, p, "second")
}

func TestARestartedJobTakesNothingFromTheOldOne(t *testing.T) {
	p := launchersStore(t, 3)
	meetAll(t, p, "first")
	meetAll(t, p, "after one that met")
	Fails(t, ErrorOf(Meet(briefly(t), p, "lost", joined)), context.DeadlineExceeded)
	meetAll(t, p, "after one that did not")
	p.Size = 4
	meetAll(t, p, "with another rank")
}

func TestARankWithNoSeatIsRefusedAtOnce(t *testing.T) {
	p := launchersStore(t, 3)
	c := Must(dial(t.Context(), p.Store))
	defer c.close()
	Fails(t, ErrorOf(c.lead(briefly(t), p, "", joined)), context.DeadlineExceeded)
	p.Rank, p.LauncherServesStore = 1, false
	OK(t, c.takeSeat(c.get(latestKey), p, ""))

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	Fails(t, ErrorOf(Meet(ctx, p, "", joined)), nil, "another process has come as rank 1")
	p.Rank, p.Size = 2, 4
	Fails(t, ErrorOf(Meet(ctx, p, "", joined)), nil, "rank 0 has WORLD_SIZE=3, and rank 2 has WORLD_SIZE=4")
}

func TestWhoIsMissingIsNamed(t *testing.T) {
	p := launchersStore(t, 2)
	c := Must(dial(t.Context(), p.Store))
	defer c.close()
	Fails(t, ErrorOf(c.lead(briefly(t), p, "", joined)), context.DeadlineExceeded, "waiting for rank 1")
	p.Rank = 1
	Fails(t, ErrorOf(c.follow(briefly(t), p, "")), context.DeadlineExceeded, "waiting for rank 0")

	closed := Must(listen(t.Context(), "127.0.0.1", "0"))
	OK(t, closed.Close())
	p.Store = closed.Addr().String()
	Fails(t, ErrorOf(Meet(briefly(t), p, "", joined)), context.DeadlineExceeded, "no store answers", p.Store)
}

func TestAStoreThatNeverAnswersIsLeftInTime(t *testing.T) {
	silent := Must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close() //nolint:errcheck // it was never used
	p := rankenv.Place{Rank: 1, Size: 2, Store: silent.Addr().String()}
	Fails(t, ErrorOf(Meet(briefly(t), p, "", joined)), context.DeadlineExceeded)
}

func TestTheServerDropsWhatItDoesNotUnderstand(t *testing.T) {
	greeting := string(binary.LittleEndian.AppendUint32([]byte{queryValidate}, magic))
	for queries, reason := range map[string]string{
		"GET / HTTP/1.1\r\n":                              "no client of a store",
		greeting + "\x01\xff\xff\xff\xff\xff\xff\xff\x7f": "at most 65536",
		greeting + "\x05\x02\x00\x00\x00\x00\x00\x00\x00": "only one key",
		greeting + "\x63\x00\x00\x00\x00\x00\x00\x00\x00": "query 99",
	} {
		Fails(t, new(server).converse(strings.NewReader(queries), io.Discard), nil, reason)
	}
}

func TestABadAddressIsRefusedAtOnce(t *testing.T) {
	for address, reason := range map[string]string{
		"localhost:http": "MASTER_PORT=http", "localhost:0": "MASTER_PORT=0", "localhost:65536": "MASTER_PORT=65536", "[localhost:1]:2": "MASTER_ADDR=localhost:1",
	} {
		Fails(t, ErrorOf(Meet(briefly(t), rankenv.Place{Rank: 1, Size: 2, Store: address}, "", joined)), nil, reason)
	}
}
