package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/dist/rankenv"
)

// Torchrun keeps its store when it restarts a job, and its agents do not agree on how often they have. So rank 0 draws
// a name for each meeting, which is a part of its keys, and sets this one to it.
const latestKey = "/accel/meeting"

func key(meeting, what string, rank int) string {
	return fmt.Sprintf("/accel/%s/%s/%d", meeting, what, rank)
}

// Meet has every rank make an offer, and returns on each what rank 0 decides from them all. It waits for the other
// ranks until ctx ends. Unless the launcher serves the store, rank 0 does, and only until it returns.
func Meet(ctx context.Context, p rankenv.Place, offer string, decide func(offers []string) string) (verdict string, err error) {
	host, port, err := splitAddress(p.Store)
	if err != nil {
		return "", err
	}
	address := p.Store
	serves := p.Rank == 0 && !p.LauncherServesStore
	if serves {
		listener, err := listen(ctx, host, port)
		if err != nil {
			return "", fmt.Errorf("rank 0 cannot serve the store; choose another MASTER_PORT: %w", err)
		}
		defer serve(listener)()
		address = listener.Addr().String()
	}
	c, err := dial(ctx, address)
	if err != nil {
		return "", err
	}
	defer c.close()
	defer context.AfterFunc(ctx, c.close)()

	if p.Rank == 0 {
		verdict, err = c.lead(ctx, p, offer, decide)
	} else {
		verdict, err = c.follow(ctx, p, offer)
	}
	if err != nil {
		return "", fmt.Errorf("at the store on %s: %w", p.Store, err)
	}
	return verdict, nil
}

func splitAddress(address string) (host, port string, err error) {
	if host, port, err = net.SplitHostPort(address); err != nil {
		return "", "", fmt.Errorf("MASTER_ADDR and MASTER_PORT: %w", err)
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return "", "", fmt.Errorf("MASTER_PORT=%s must be from 1 to 65535", port)
	}
	if _, err := netip.ParseAddr(host); err != nil && strings.Contains(host, ":") {
		return "", "", fmt.Errorf("MASTER_ADDR=%s must be a host with no port", host)
	}
	return host, port, nil
}

// cause prefers the end of ctx, which closes the connection, to the error that this gives.
func cause(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (c *client) lead(ctx context.Context, p rankenv.Place, offer string, decide func([]string) string) (string, error) {
	meeting := rand.Text()
	c.set(key(meeting, "size", 0), strconv.Itoa(p.Size))
	c.set(latestKey, meeting)
	others, err := c.gather(ctx, meeting, "offer", p.Size)
	if err != nil {
		return "", err
	}
	verdict := decide(append([]string{offer}, others...))
	c.set(key(meeting, "verdict", 0), verdict)
	_, err = c.gather(ctx, meeting, "heard", p.Size) // the store may go when this rank does
	return verdict, err
}

// gather returns a value of each rank's but the first.
func (c *client) gather(ctx context.Context, meeting, what string, size int) (values []string, err error) {
	for rank := 1; rank < size; rank++ {
		value, err := c.await(ctx, key(meeting, what, rank))
		if err != nil {
			return nil, fmt.Errorf("waiting for rank %d: %w", rank, cause(ctx, err))
		}
		values = append(values, value)
	}
	return values, nil
}

// takeSeat makes an offer at a meeting, or returns why this rank has no seat there. It leaves a failed query in c.err.
func (c *client) takeSeat(meeting string, p rankenv.Place, offer string) error {
	if size := c.get(key(meeting, "size", 0)); size != strconv.Itoa(p.Size) {
		return fmt.Errorf("rank 0 has WORLD_SIZE=%s, and rank %d has WORLD_SIZE=%d", size, p.Rank, p.Size)
	}
	if c.increment(key(meeting, "seat", p.Rank)) != 1 {
		return fmt.Errorf("another process has come as rank %d; give each a RANK of its own, and each job a MASTER_PORT of its own", p.Rank)
	}
	c.set(key(meeting, "offer", p.Rank), offer)
	return nil
}

// follow offers at each meeting that it finds, until one is decided. That cannot be an old one: either an earlier
// process of this rank has taken its seat there, or it was never decided and its rank 0 is gone. A store that rank 0
// serves has only one meeting, so there a rank with no seat has nothing to wait for.
func (c *client) follow(ctx context.Context, p rankenv.Place, offer string) (string, error) {
	var meeting string
	var refusal error
	err := poll(ctx, func() bool {
		if !c.has(latestKey) {
			return c.err != nil
		}
		if latest := c.get(latestKey); latest != meeting {
			meeting = latest
			refusal = c.takeSeat(meeting, p, offer)
		}
		if refusal != nil {
			return !p.LauncherServesStore || c.err != nil
		}
		return c.has(key(meeting, "verdict", 0)) || c.err != nil
	})
	switch {
	case err != nil:
		return "", fmt.Errorf("waiting for rank 0, which waits for the others: %w", err)
	case refusal != nil && c.err == nil:
		return "", refusal
	}
	verdict := c.get(key(meeting, "verdict", 0))
	c.set(key(meeting, "heard", p.Rank), "")
	if c.err != nil {
		return "", fmt.Errorf("waiting for rank 0: %w", cause(ctx, c.err))
	}
	return verdict, nil
}
