package store

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"time"
)

// client is a connection to a store, for one goroutine. After an error every query does nothing.
type client struct {
	conn net.Conn
	err  error
}

// poll asks until done reports true or ctx ends, less and less often.
func poll(ctx context.Context, done func() bool) error {
	for pause := time.Millisecond; !done(); pause = min(2*pause, time.Second/2) {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
	return nil
}

// dial tries until ctx ends, since neither the store nor its host's name need exist yet.
func dial(ctx context.Context, address string) (*client, error) {
	c := &client{}
	var refusal error
	err := poll(ctx, func() bool {
		var err error
		if c.conn, err = new(net.Dialer).DialContext(ctx, "tcp", address); refusal == nil || err != nil && ctx.Err() == nil {
			refusal = err
		}
		return err == nil
	})
	if err != nil {
		return nil, fmt.Errorf("%w; no store answers at MASTER_ADDR and MASTER_PORT: %w", err, refusal)
	}
	c.send(binary.LittleEndian.AppendUint32([]byte{queryValidate}, magic))
	return c, nil
}

func (c *client) close() { _ = c.conn.Close() } // nothing more is wanted of it

func (c *client) send(query []byte) (sent bool) {
	if c.err == nil {
		_, c.err = c.conn.Write(query)
	}
	return c.err == nil
}

// set does not wait for the store, which takes a connection's queries in order.
func (c *client) set(key, value string) { c.send(appendText(appendText([]byte{querySet}, key), value)) }

// get is only for a key that is set.
func (c *client) get(key string) (value string) {
	if c.send(appendText([]byte{queryGet}, key)) {
		value, c.err = readText(c.conn)
	}
	return value
}

// increment returns the key's new count.
func (c *client) increment(key string) (count int64) {
	if c.send(binary.LittleEndian.AppendUint64(appendText([]byte{queryAdd}, key), 1)) {
		count, c.err = readNumber[int64](c.conn)
	}
	return count
}

func (c *client) has(key string) bool {
	answer := notReady
	if c.send(appendText(binary.LittleEndian.AppendUint64([]byte{queryCheck}, 1), key)) {
		answer, c.err = readNumber[byte](c.conn)
	}
	return c.err == nil && answer == ready
}

// await returns a key's value once it is set.
func (c *client) await(ctx context.Context, key string) (string, error) {
	if err := poll(ctx, func() bool { return c.has(key) || c.err != nil }); err != nil {
		return "", err
	}
	value := c.get(key)
	return value, c.err
}
