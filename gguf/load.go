package gguf

import (
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/apierror"
	"github.com/accel/accel/internal/weightfile"
	"github.com/accel/accel/tensor"
)

// Load queues a copy of a tensor onto the stream's device, and returns it for the caller to free. It is a
// *[tensor.Tensor] or a *[tensor.Quantized], as [Info] says. Like [accel.Stream.Upload], it is finished with the file
// when it returns, and waits only to bound what is in flight.
func (f *File) Load(s *accel.Stream, name string) (tensor.Weights, error) {
	return f.weights("Load", s, name, f.data.Load)
}

// Map is [File.Load], except that on cpu the weights stay where the file is mapped. So only the pages that are used
// take memory, which counts in no statistic, and processes share them. It loads a copy on other devices, and of weights
// that are small or cannot be mapped.
//
// The weights outlive the File, and writing to them changes nothing else. Until they are freed, the file may be removed
// or replaced by renaming, but not changed: they would change with it, and work that finds it cut short faults.
func (f *File) Map(s *accel.Stream, name string) (tensor.Weights, error) {
	return f.weights("Map", s, name, f.data.Map)
}

// Tensor is [File.Load] for one that is not quantised, such as a bias.
func (f *File) Tensor(s *accel.Stream, name string) (*tensor.Tensor, error) {
	var x *tensor.Tensor
	err := f.withEntry("Tensor", s.Device(), name, func(e *entry) error {
		if e.Quantization != 0 {
			return apierror.Invalid("it is quantised as %s; use File.Load", e.Stored)
		}
		stored, err := e.array()
		if err == nil {
			x, err = f.data.Load(s, stored)
		}
		return err
	})
	return x, err
}

// loader puts an array on a stream's device.
type loader func(*accel.Stream, weightfile.Array) (*tensor.Tensor, error)

func (f *File) weights(op string, s *accel.Stream, name string, load loader) (tensor.Weights, error) {
	var w tensor.Weights
	err := f.withEntry(op, s.Device(), name, func(e *entry) error {
		stored, err := e.array()
		if err != nil {
			return err
		}
		x, err := load(s, stored)
		if err != nil {
			return err
		}
		if e.Quantization == 0 {
			w = x
			return nil
		}
		w, err = tensor.AsQuantized(x, e.Quantization) // the header's check leaves it nothing to refuse
		return err
	})
	return w, err
}

// array returns the tensor as a device holds it, which for quantised weights is rows of bytes.
func (e *entry) array() (weightfile.Array, error) {
	switch {
	case e.DType.Valid():
		return weightfile.Array{Extent: e.Extent, DType: e.DType, Shape: e.Shape}, nil
	case e.Quantization == 0:
		return weightfile.Array{}, apierror.Invalid("it is stored as ggml's %s, which accel lacks; it has %s", e.Stored, loadableTypes())
	}
	weights, size := e.Quantization.Block()
	shape := slices.Clone(e.Shape)
	shape[len(shape)-1] = shape[len(shape)-1] / weights * size
	return weightfile.Array{Extent: e.Extent, DType: dtype.U8, Shape: shape}, nil
}
