package optim_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"strings"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/optim"
	"github.com/accel/accel/tensor"
)

// saver is an optimizer or a scaler.
type saver interface {
	Save(context.Context, *accel.Stream, io.Writer) error
	Load(*accel.Stream, io.Reader) error
}

func savedBy(t testing.TB, s saver) []byte {
	var file bytes.Buffer
	OK(t, s.Save(t.Context(), stream, &file))
	return file.Bytes()
}

// checkLoad requires that what is refused changes nothing, and that what is taken can be saved and loaded again.
func checkLoad(t *testing.T, s saver, start, file []byte) {
	OK(t, s.Load(stream, bytes.NewReader(start)))
	var err error
	AllocatesAtMost(t, 4<<20+200*len(file), func() { err = s.Load(stream, bytes.NewReader(file)) })
	after := savedBy(t, s)
	if err != nil {
		Fails(t, err, accel.ErrInvalid)
		if !bytes.Equal(after, start) {
			t.Fatalf("after %v the state is %q", err, after)
		}
		return
	}
	OK(t, s.Load(stream, bytes.NewReader(start)))
	OK(t, s.Load(stream, bytes.NewReader(after)))
	if again := savedBy(t, s); !bytes.Equal(again, after) {
		t.Fatalf("%q was loaded, and saved as %q", after, again)
	}
}

// FuzzOptimizerLoad takes the header apart from the data, so that its length is right unless excess is added.
func FuzzOptimizerLoad(f *testing.F) {
	var o *optim.Optimizer
	var start []byte
	OK(f, tensor.Do(stream, func(s *tensor.Scope) {
		params := tensors{s.Keep(s.Full(dtype.F32, 1, 2)), s.Keep(s.Full(dtype.F32, 2))}
		o = Must(optim.New(stream, params, optim.AdamW(0.1)))
		f.Cleanup(func() { o.Free(); params[0].Free(); params[1].Free() })
		start = savedBy(f, o)
		o.Step(s, gradientsOf(s, params))
	}))
	stepped := savedBy(f, o)
	end := 8 + binary.LittleEndian.Uint64(stepped)
	f.Add(stepped[8:end], stepped[end:], uint32(0))
	f.Add(stepped[8:end], stepped[end:], uint32(1500)) // a header that claims 98 MB
	f.Fuzz(func(t *testing.T, header, data []byte, excess uint32) {
		file := binary.LittleEndian.AppendUint64(nil, uint64(len(header))+uint64(excess)<<16)
		checkLoad(t, o, start, append(append(file, header...), data...))
	})
}

func FuzzScalerLoad(f *testing.F) {
	scaler := Must(optim.NewScaler(stream, optim.Scaling()))
	f.Cleanup(scaler.Free)
	start := savedBy(f, scaler)
	f.Add(string(start))
	f.Add(`{"scale": 1e-45, "growth_factor": 3e38, "backoff_factor": 0.25, "growth_interval": 7, "_growth_tracker": 9}`)
	f.Add(strings.Replace(string(start), "65536", "0", 1))
	f.Fuzz(func(t *testing.T, file string) { checkLoad(t, scaler, start, []byte(file)) })
}
