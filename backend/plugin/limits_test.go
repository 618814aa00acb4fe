package plugin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/testkernels"
	"github.com/accel/accel/internal/testing/standin"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// withGroupSize returns the reference plugin with other limits.
func withGroupSize(t *testing.T, size string) *accel.Accelerator {
	folder := t.TempDir()
	OK(t, os.CopyFS(folder, os.DirFS("reference")))
	table := filepath.Join(folder, "plugin.c")
	source := strings.Replace(string(Must(os.ReadFile(table))), "INT32_MAX", size+"; limits->shared_memory = 4096; limits->subgroup_size = 8", 1)
	OK(t, os.WriteFile(table, []byte(source), 0o600))
	sources := Must(filepath.Glob(filepath.Join(folder, "*.c")))
	return accel.NewAccelerator(found(t, standin.Compile(t, append(sources, "-Iinclude")...))[0])
}

func TestAPluginTellsItsLimits(t *testing.T) {
	want := accel.Limits{GroupSize: 512, SharedMemory: 4096, SubgroupSize: 8, SerialGroups: true, Atomics32: true, Atomics64: true}
	Equal(t, Must(withGroupSize(t, "512").Device(0)).Limits(), want)
	Fails(t, ErrorOf(withGroupSize(t, "255").Device(0)), nil, "group_size is 255", "256")
}

// testdata/v1 has the header and the reference plugin of the first release, and is never rewritten.
func TestThePluginOfTheFirstRelease(t *testing.T) {
	t.Setenv("CFLAGS", "-O0")
	sources := Must(filepath.Glob("testdata/v1/reference/*.c"))
	library := standin.Compile(t, append(sources, "-fvisibility=hidden", "-Itestdata/v1/include")...)
	dev := Must(accel.NewAccelerator(found(t, library)[0]).Device(0))
	Equal(t, dev.Limits(), accel.Limits{})

	OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
		x := s.Full(dtype.F32, 2, 3, 3)
		total := s.Sum(s.MatMul(s.Add(x, x), x)) // the plugin has its own Add, which decodes the arguments
		Equal(t, Must(tensor.Read[float32](t.Context(), s.Stream(), total))[0], 9*3*4*2)

		index, out := tensor.Upload(s, []int32{5}), s.Zeros(dtype.I32, 1)
		OK(t, s.Launch(testkernels.LookupKernel, []int{1}, out.Arg(), index.Arg(), index.Arg()))
		Fails(t, ErrorOf(tensor.Read[int32](t.Context(), s.Stream(), out)), accel.ErrFault, "index 5")
	}))
}
