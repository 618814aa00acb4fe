package main

import (
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/accel/accel"
	. "github.com/accel/accel/internal/testing/testenv"
)

const size, frames, steps = 37, 3, 25

func historyOn(t *testing.T, backend string) [][]float32 {
	Need(t, Must(accel.LookupAccelerator(backend)).Unavailable())
	return Must(simulate(t.Context(), Must(accel.OpenDevice(backend)), size, frames, steps))
}

func TestItFollowsTheEquation(t *testing.T) {
	history := historyOn(t, "cpu")
	now := history[0]
	if slices.Max(now) != 1 || slices.Min(now) != 0 {
		t.Fatal("the plate starts at one temperature")
	}
	at := func(row, col int) float32 {
		if min(row, col) < 0 || max(row, col) >= size {
			return 0
		}
		return now[row*size+col]
	}
	for range (frames - 1) * steps {
		next := make([]float32, len(now))
		for i := range next {
			row, col := i/size, i%size
			next[i] = (1-4*rate)*now[i] + rate*(at(row-1, col)+at(row+1, col)+at(row, col-1)+at(row, col+1))
		}
		now = next
	}
	if diff := cmp.Diff(now, history[frames-1], cmpopts.EquateApprox(0, 1e-5)); diff != "" {
		t.Error(diff)
	}
}

func TestDevicesAgreeExactly(t *testing.T) {
	for _, backend := range []string{"sim", "opencl"} {
		t.Run(backend, func(t *testing.T) {
			if backend == "opencl" {
				Sweep(t, "it compiles the example's kernels")
			}
			if diff := cmp.Diff(historyOn(t, "cpu"), historyOn(t, backend)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestItWritesAPicture(t *testing.T) {
	path := filepath.Join(t.TempDir(), "plate.png")
	OK(t, run(t.Context(), []string{"--device", "cpu", "--size", "20", "--steps", "3", "-o", path}, io.Discard))
	file := Must(os.Open(path))
	picture := Must(png.Decode(file))
	OK(t, file.Close())
	if picture.Bounds().Dx() != 80 || picture.At(10, 10) == picture.At(0, 0) {
		t.Errorf("the picture is %v, with %v at its first centre", picture.Bounds(), picture.At(10, 10))
	}
	Fails(t, run(t.Context(), []string{"--size", "-1"}, io.Discard), nil, "from 1 to 4096")
}
