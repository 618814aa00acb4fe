package store

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
)

// server is the store of a job whose launcher has none. It answers only what a client of this package asks.
type server struct {
	mu     sync.Mutex
	values map[string]string
}

// listen returns a listener for the store's address. Like PyTorch's it takes every interface, since the address may be
// a name for the machine that only others can use, unless that address is loopback.
func listen(ctx context.Context, host, port string) (net.Listener, error) {
	if host != "localhost" && !net.ParseIP(host).IsLoopback() {
		host = ""
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
}

// serve answers in the background until stop, which closes the listener and every connection.
func serve(listener net.Listener) (stop func()) {
	s := &server{values: map[string]string{}}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			session, end := context.WithCancel(ctx)
			context.AfterFunc(session, func() { _ = conn.Close() }) // its client is told by that
			go func() {
				defer end()
				_ = s.converse(bufio.NewReader(conn), conn) // a client that errs is only dropped
			}()
		}
	}()
	return func() {
		_ = listener.Close() // it fails only if it is closed
		cancel()
	}
}

// converse returns at the first error, which may be the end of the queries.
func (s *server) converse(queries io.Reader, answers io.Writer) error {
	var greeting struct {
		Query byte
		Magic uint32
	}
	if err := binary.Read(queries, binary.LittleEndian, &greeting); err != nil {
		return err
	}
	if greeting.Query != queryValidate || greeting.Magic != magic {
		return errors.New("the peer is no client of a store")
	}
	for {
		answer, err := s.answer(queries)
		if err != nil {
			return err
		}
		if _, err := answers.Write(answer); err != nil {
			return err
		}
	}
}

func (s *server) answer(queries io.Reader) ([]byte, error) {
	query, err := readNumber[byte](queries)
	if err != nil {
		return nil, err
	}
	if query == queryCheck {
		if keys, err := readNumber[uint64](queries); err != nil || keys != 1 {
			return nil, errors.Join(err, errors.New("only one key can be checked"))
		}
	}
	key, err := readText(queries)
	if err != nil {
		return nil, err
	}
	switch query {
	case querySet:
		value, err := readText(queries)
		if err == nil {
			s.set(key, value)
		}
		return nil, err
	case queryGet:
		value, _ := s.get(key)
		return appendText(nil, value), nil
	case queryAdd:
		amount, err := readNumber[int64](queries)
		return binary.LittleEndian.AppendUint64(nil, uint64(s.add(key, amount))), err
	case queryCheck:
		if _, isSet := s.get(key); isSet {
			return []byte{ready}, nil
		}
		return []byte{notReady}, nil
	}
	return nil, fmt.Errorf("query %d is not served", query)
}

func (s *server) set(key, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.values[key] = value
}

func (s *server) get(key string) (value string, isSet bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	value, isSet = s.values[key]
	return value, isSet
}

func (s *server) add(key string, amount int64) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	count, _ := strconv.ParseInt(s.values[key], 10, 64) // one that is not set counts from 0
	s.values[key] = strconv.FormatInt(count+amount, 10)
	return count + amount
}
