package comm

import (
	"bytes"
	"testing"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/dist/fabric"
)

func FuzzHeader(f *testing.F) {
	for _, h := range []header{
		{signature: signature{kind: reduce, root: 1, sends: extent{dtype.F32, 3}, receives: extent{dtype.F32, 3}}, call: 2},
		{signature: signature{kind: transfer, sends: extent{dtype.U8, 1}}, status: refused},
	} {
		message := make([]byte, fabric.SmallMessage)
		f.Add(message[:h.put(message, []byte("why"))])
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		room, again := make([]byte, fabric.SmallMessage), make([]byte, fabric.SmallMessage)
		copy(room, sent)
		h, payload := parse(room)
		if h.describe(payload) == "" || room[0] != headerVersion && h.status != aborted {
			t.Fatalf("%x is taken for %+v", sent, h)
		}
		h.put(again, payload)
		if other, otherPayload := parse(again); other != h || !bytes.Equal(otherPayload, payload) {
			t.Fatalf("%+v with %q became %+v with %q", h, payload, other, otherPayload)
		}
	})
}
