package hip

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/device/cudalike"
	"github.com/accel/accel/internal/testing/backendtest"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestRules(t *testing.T) { backendtest.Rules(t, "hip") }

// 911 loses a device of NVIDIA's, and here is only a wrong description of a channel.
func TestStatuses(t *testing.T) {
	backendtest.Statuses(t, "hip", map[int]error{2: accel.ErrOutOfMemory, 700: accel.ErrDeviceLost, 719: accel.ErrDeviceLost, 1: nil, 911: nil})
}

func TestCardsWithNoUniqueIDShareNoIdentity(t *testing.T) {
	t.Setenv("STANDIN_NO_UUID", "1")
	a, _ := backendtest.OnStandIn(t, "hip")
	Equal(t, Must(a.Device(0)).Properties().UUID, "")
	cards := Registered("hip").(*cudalike.Backend).Fresh().Devices()
	Equal(t, len(cards), 2)
	for _, id := range cards[0].IDs {
		Equal(t, slices.Contains(cards[1].IDs, id), false, "whether both cards have "+id)
	}
}

func TestALongWaitDoesNotSpinInTheRuntime(t *testing.T) {
	a, standIn := backendtest.OnStandIn(t, "hip")
	s := Must(a.Device(0)).DefaultStream()
	time.AfterFunc(20*time.Millisecond, backendtest.Hold(t, standIn, s))
	OK(t, s.Synchronize(context.Background()))
	Equal(t, standIn.Count("standin_spinning_waits"), 0, "waits that kept a core busy")
}

func TestEmptyCacheGivesMemoryBack(t *testing.T) {
	a, _ := backendtest.OnStandIn(t, "hip")
	dev := Must(a.Device(0))
	free := func() int {
		bytes, _, err := dev.MemoryInfo()
		OK(t, err)
		return bytes
	}
	kept := Must(dev.DefaultStream().Alloc(16 << 20))
	defer kept.Free()
	before := free()
	Must(dev.DefaultStream().Alloc(64 << 20)).Free()
	OK(t, dev.EmptyCache(t.Context()))
	Equal(t, free(), before, "free bytes")

	OK(t, dev.ConfigureAllocator("policy:paged"))
	Equal(t, dev.AllocatorReport().Policy, accel.PagedPolicy)
}

func TestROCm6MapsNoPages(t *testing.T) {
	t.Setenv("STANDIN_ROCM", "6")
	a, _ := backendtest.OnStandIn(t, "hip")
	dev := Must(a.Device(0))
	Fails(t, dev.ConfigureAllocator("policy:paged"), accel.ErrInvalid, "virtual memory")
	b := Must(dev.DefaultStream().Alloc(6 << 20))
	defer b.Free()
	OK(t, errors.Join(dev.DefaultStream().Fill(b, []byte{1}), dev.Synchronize(t.Context())))
}

func TestRocBLASIsUsedOnlyWithKernelsForTheCard(t *testing.T) {
	a, standIn := backendtest.OnStandIn(t, "hip")
	kernels, elsewhere := filepath.Join(standIn.Folder, "rocblas", "library"), filepath.Join(t.TempDir(), "kernels")
	OK(t, os.Rename(kernels, elsewhere))
	OK(t, os.Mkdir(kernels, 0o700))
	OK(t, os.WriteFile(filepath.Join(kernels, "TensileLibrary_lazy_gfx90a.dat"), nil, 0o600))
	dev := Must(a.Device(0))
	backendtest.Model(t, dev)
	backendtest.FellBack(t, dev, "no_blas", "no kernels for gfx942")

	t.Setenv("ROCBLAS_TENSILE_LIBPATH", elsewhere)
	backendtest.Model(t, Must(backendtest.Fresh("hip").Device(0)))
	Equal(t, standIn.Count("standin_products"), 1, "products of rocBLAS")
}
