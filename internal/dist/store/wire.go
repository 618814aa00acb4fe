// Package store lets ranks meet through PyTorch's TCPStore, as torchrun provides. It speaks the few queries of that
// protocol which a meeting needs, as PyTorch has had them since 2.2.
package store

import (
	"encoding/binary"
	"fmt"
	"io"
)

// A query is one of these bytes and then its arguments. Numbers are little-endian, and a text has its length before it.
const (
	queryValidate = 0 // the magic number, first on each connection
	querySet      = 1 // a key and a value
	queryGet      = 3 // a key that is set; the answer is its value
	queryAdd      = 4 // a key and an int64; the answer is their sum, which becomes the value, in decimal
	queryCheck    = 5 // a count and that many keys; the answer is a byte

	magic uint32 = 0x3c85f7ce

	ready, notReady byte = 0, 1

	// maxText is far more than any key or value of a meeting.
	maxText = 64 << 10
)

func appendText(message []byte, text string) []byte {
	return append(binary.LittleEndian.AppendUint64(message, uint64(len(text))), text...)
}

func readNumber[T byte | uint32 | uint64 | int64](r io.Reader) (number T, err error) {
	err = binary.Read(r, binary.LittleEndian, &number)
	return number, err
}

func readText(r io.Reader) (string, error) {
	length, err := readNumber[uint64](r)
	if err != nil {
		return "", err
	}
	if length > maxText {
		return "", fmt.Errorf("a text of %d bytes is announced, and at most %d are expected", length, maxText)
	}
	text := make([]byte, length)
	_, err = io.ReadFull(r, text)
	return string(text), err
}
