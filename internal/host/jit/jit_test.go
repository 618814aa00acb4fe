package jit

import (
	"bytes"
	"fmt"
	"math"
	"runtime"
	"runtime/pprof"
	"testing"
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/testkernels"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

func newKernel(t *testing.T, source *kernel.Kernel) *Kernel {
	if err := Unavailable(simd.Supported()[0]); err != nil {
		t.Skipf("there is no machine code: %v", err)
	}
	return New(source, simd.Supported()[0], nil)
}

func array[T dtype.Element](x []T) exec.Arg {
	return exec.Arg{Value: kernel.Value{Data: unsafe.Pointer(&x[0]), Len: len(x)}, DType: dtype.Of[T]()}
}

func integer(n int) exec.Arg { return exec.Arg{Value: kernel.Value{Bits: uint64(n)}, DType: dtype.I64} }

func callOf(count int, args ...exec.Arg) *exec.Call {
	return &exec.Call{Shape: []int{count}, Count: count, Args: args}
}

// run returns the pieces that a call was split into, and its fault.
func run(k *Kernel, c *exec.Call) (pieces int, fault error) {
	defer func() { fault, _ = recover().(error) }()
	pieces = k.Split(c, 1)
	for piece := range pieces {
		k.Run(new(workers.Worker), c, piece)
	}
	return pieces, nil
}

func TestAnEndlessKernelGivesWayAgainAndAgain(t *testing.T) {
	k := newKernel(t, testkernels.ChurnKernel)
	for _, count := range []int{1, 16} { // as scalar code, and as vectors
		c := callOf(count, array(make([]int64, count)), integer(math.MaxInt64))
		number, turns, done := k.variantFor(c), 0, make(chan struct{})
		go func() {
			defer close(done)
			new(state).run((*k.variants.Load())[number], c, span{end: count}, func() {
				runtime.GC()
				turns++
				if turns == 5 {
					runtime.Goexit()
				}
			})
		}()
		<-done
		Equal(t, turns, 5)
	}
}

func TestAFaultNamesTheFirstIndexOutOfRange(t *testing.T) {
	lookup, table := newKernel(t, testkernels.LookupKernel), []int32{1, 2, 3}
	for _, bad := range []int{0, 5, 17, 20} { // in a vector, and in what is left over
		indices := make([]int32, 22)
		indices[bad], indices[bad+1] = -7, 99
		_, fault := run(lookup, callOf(22, array(make([]int32, 22)), array(indices), array(table)))
		Fails(t, fault, nil, "index -7 is out of range for size 3")
	}

	// This check has been taken out of its loops.
	_, fault := run(newKernel(t, testkernels.SumRowsKernel), callOf(2, array(make([]float32, 2)), array(make([]float32, 301)), integer(200)))
	Fails(t, fault, nil, "index 301 is out of range for size 301")
}

func TestWorkIsSplitByItsCost(t *testing.T) {
	piecesFor := func(rounds int) (pieces int) {
		k, c := newKernel(t, testkernels.ChurnKernel), callOf(256, array(make([]int64, 256)), integer(rounds))
		for range 3 { // it learns from each launch
			pieces = Must(run(k, c))
		}
		return pieces
	}
	Equal(t, piecesFor(16), 1, "light elements")
	Equal(t, piecesFor(10000), 256/InstructionSet(simd.Supported()[0]).Target().Lanes, "heavy elements, a vector to a piece")
}

func TestAKernelHasFewVariants(t *testing.T) {
	k := newKernel(t, testkernels.ChurnKernel)
	for rounds := range 300 {
		state := []int64{1}
		Must(run(k, callOf(1, array(state), integer(rounds))))
		want := int64(1)
		testkernels.Churn(&want, rounds)
		Equal(t, state[0], want, fmt.Sprint(rounds, " rounds"))
	}
	Equal(t, len(*k.variants.Load()), 17, "one for each short loop, and one for the rest")
}

func TestProfilesNameTheKernel(t *testing.T) {
	k := newKernel(t, testkernels.ChurnKernel)
	done := make(chan struct{})
	defer func() { <-done }()
	seen := make(chan struct{})
	defer close(seen)
	go func() {
		defer close(done)
		for {
			select {
			case <-seen:
				return
			default:
				Must(run(k, callOf(8, array(make([]int64, 8)), integer(1<<20))))
			}
		}
	}()
	var profile bytes.Buffer
	for try := 0; try < 10000 && !bytes.Contains(profile.Bytes(), []byte("accel.kernel")); try++ {
		profile.Reset()
		OK(t, pprof.Lookup("goroutine").WriteTo(&profile, 1))
	}
	Contains(t, profile.String(), `"accel.kernel":"Churn"`)
}
