// Package cuda registers the backend "cuda": NVIDIA GPUs, through the driver API on each device's primary context.
//
//	import _ "github.com/accel/accel/backend/cuda"
//
// It needs only the driver. NVRTC, cuBLAS and NVTX are used where they are installed.
package cuda

import (
	"errors"
	"fmt"
	"strconv"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/cudalike"
	"github.com/accel/accel/kernel"
)

func init() {
	driver.Register(cudalike.NewBackend(cudalike.Vendor{
		Info: driver.Info{
			Name: "cuda", Preference: 50, CompileBackends: []string{"auto", "nvrtc", "ptx"}, Dialect: kernel.CUDAC,
			Traits: driver.Traits{
				Communication: "nccl", VisibleDevicesEnvs: []string{"CUDA_VISIBLE_DEVICES"}, ExportEnvPrefixes: []string{"NCCL"},
			},
		},
		Maker:  "NVIDIA",
		Remedy: "install NVIDIA's driver and check that nvidia-smi lists a GPU; in a container, pass the GPUs in",
		Load: func() (*cudalike.API, error) {
			library, err := openDriver()
			if err != nil {
				return nil, err
			}
			return bind(library), nil
		},
	}))
}

// queueDepth keeps a stream short of the 1,000 or so pending commands at which the driver's launches block. The
// difference is for the core, which notices late by up to an eighth, and for its events.
const queueDepth = 768

var toolkit = cudalike.CUDAToolkit

func openDriver() (*cudalike.Library, error) {
	files := cudalike.Files{Linux: []string{"libcuda.so.1"}, Windows: []string{"nvcuda.dll"}}
	return cudalike.Toolkit{}.Open(files, cudalike.ExplainDriver("cuGetErrorName", "cuGetErrorString", kindOf))
}

// kindOf adds the statuses that HIP lacks, or gives other meanings.
func kindOf(status int32) error {
	switch status {
	case contained, tensorMemoryLeak, mpsClientTerminated, externalDevice:
		return driver.ErrDeviceLost
	}
	return cudalike.CUDAKind(status)
}

// bind names the versions that cuda.h would. Without its suffix a name often still resolves, to a 32-bit ancestor.
func bind(l *cudalike.Library) *cudalike.API {
	f := l.Function
	copyAsync, getVersion := f("cuMemcpyAsync"), f("cuDriverGetVersion")
	version := func() int {
		number, _ := getVersion.Get() // 0 finds no toolkit
		return int(number)
	}
	return &cudalike.API{
		Init: f("cuInit"), DeviceCount: f("cuDeviceGetCount"), DeviceGet: f("cuDeviceGet"), DeviceName: f("cuDeviceGetName"),
		DeviceUUID: f("cuDeviceGetUuid_v2", "cuDeviceGetUuid"), DeviceMemory: f("cuDeviceTotalMem_v2"),
		DeviceAttribute: f("cuDeviceGetAttribute"), CanAccessPeer: f("cuDeviceCanAccessPeer"),
		RetainContext: f("cuDevicePrimaryCtxRetain"), SetContext: f("cuCtxSetCurrent"),
		PriorityRange: f("cuCtxGetStreamPriorityRange"), EnablePeer: f("cuCtxEnablePeerAccess"),

		MemoryInfo: f("cuMemGetInfo_v2"), Alloc: f("cuMemAlloc_v2"), Free: f("cuMemFree_v2"),
		AllocHost: f("cuMemHostAlloc"), FreeHost: f("cuMemFreeHost"), PointerAttribute: f("cuPointerGetAttribute"),
		Virtual: cudalike.VirtualAPI{
			Granularity: f("cuMemGetAllocationGranularity"), Reserve: f("cuMemAddressReserve"), Unreserve: f("cuMemAddressFree"),
			Create: f("cuMemCreate"), Release: f("cuMemRelease"), Map: f("cuMemMap"), Unmap: f("cuMemUnmap"), SetAccess: f("cuMemSetAccess"),
		},
		Copy:   func(dst, src, size, stream uintptr) error { return copyAsync.DoQuick(dst, src, size, stream) },
		Memset: [...]cudalike.Function{f("cuMemsetD8Async"), f("cuMemsetD16Async"), f("cuMemsetD32Async")},

		StreamCreate: f("cuStreamCreateWithPriority"), StreamDestroy: f("cuStreamDestroy_v2"), StreamQuery: f("cuStreamQuery"),
		StreamContext: f("cuStreamGetCtx"), StreamWait: f("cuStreamWaitEvent"),
		EventCreate: f("cuEventCreate"), EventRecord: f("cuEventRecord"), EventQuery: f("cuEventQuery"), EventWait: f("cuEventSynchronize"),
		EventDestroy: f("cuEventDestroy_v2"), EventElapsed: f("cuEventElapsedTime_v2", "cuEventElapsedTime"),
		BeginCapture: f("cuStreamBeginCapture_v2"), EndCapture: f("cuStreamEndCapture"), Instantiate: f("cuGraphInstantiateWithFlags"),
		GraphLaunch: f("cuGraphLaunch"), GraphDestroy: f("cuGraphDestroy"), ExecutableGraphDestroy: f("cuGraphExecDestroy"),

		LoadKernel: cudalike.CUDALoader(moduleLoader(f("cuModuleLoadDataEx")), f("cuModuleGetFunction")), UnloadModule: f("cuModuleUnload"),
		CheckNative: cudalike.CUDAChecker(f("cuFuncGetAttribute"), f("cuFuncGetParamInfo")), Launch: cudalike.CUDALaunch(f("cuLaunchKernel")),

		Constants: cudalike.Constants{
			NotReady: notReady, PeerAlreadyEnabled: peerAlreadyEnabled, HostFlags: portable, StreamFlags: nonBlocking,
			TimedEventFlags: blockingSync, UntimedEventFlags: blockingSync | disableTiming, RelaxedCapture: relaxedCapture,
			PointerOrdinal: pointerOrdinal, PCIDomain: pciDomain, PCIBus: pciBus, PCIDevice: pciDevice,
			CapabilityMajor: capabilityMajor, CapabilityMinor: capabilityMinor, QueueDepth: queueDepth,
		},
		Describe: func(c *cudalike.Card) error { return describe(c, version()) },
		Toolchain: func(c *cudalike.Card, choice string) (*cudalike.Toolchain, error) {
			return toolchain(c, choice, version())
		},
		BLAS: func(c *cudalike.Card) (*cudalike.BLAS, error) { return openBLAS(c, version()) },
		Ranges: func() func(string) func() {
			files := cudalike.Files{Linux: []string{"libnvtx3interop.so.1", "libnvToolsExt.so.1"}, Windows: []string{"nvToolsExt64_1.dll"}}
			return cudalike.NumberedRanges(toolkit, files, "nvtxRangeStartA", "nvtxRangeEnd")
		},
	}
}

func describe(c *cudalike.Card, driverVersion int) error {
	columns := c.Attribute(maxGridX)
	if columns < 1 {
		return errors.New("the driver does not give the size of a grid")
	}
	c.MaxColumns = func(int) int { return columns }
	c.Architecture = fmt.Sprintf("sm_%d%d", c.Capability.Major, c.Capability.Minor)
	c.ComputeUnits = c.Attribute(multiprocessors)
	c.HasVirtualMemory = c.Attribute(virtualMemory) != 0
	c.Limits = driver.Limits{
		GroupSize: c.Attribute(maxThreadsPerBlock), SharedMemory: c.Attribute(sharedMemoryPerBlock), SubgroupSize: c.Attribute(warpSize),
		Atomics32: true, Atomics64: true,
	}
	c.Extra["driver_version"] = fmt.Sprintf("%d.%d", driverVersion/1000, driverVersion%1000/10)
	for key, attribute := range map[string]uintptr{
		"warp_size": warpSize, "l2_cache_size": l2CacheSize, "is_integrated": integrated, "shared_memory_per_block": sharedMemoryPerBlock,
	} {
		c.Extra[key] = strconv.Itoa(c.Attribute(attribute))
	}
	return nil
}

// moduleLoader gives the driver's log on PTX that it refuses.
func moduleLoader(load cudalike.Function) func([]byte) (uintptr, error) {
	return func(image []byte) (uintptr, error) {
		var log [8 << 10]byte
		options := [...]int32{errorLog, errorLogSize}
		values := struct {
			log  *[len(log)]byte
			size uintptr
		}{&log, uintptr(len(log))}
		module, err := load.Get(uintptr(unsafe.Pointer(&image[0])), uintptr(len(options)), uintptr(unsafe.Pointer(&options)), uintptr(unsafe.Pointer(&values)))
		if text := cudalike.Text(log[:]); err != nil && text != "" {
			err = errors.Join(&driver.CompileError{Kernel: "the PTX", Log: text}, err)
		}
		return module, err
	}
}

// oldestCards has, by major version of the toolkit, the least compute capability that it has code for.
var oldestCards = map[int]int{12: 50, 13: 75}

func capabilityOf(c *cudalike.Card) int { return 10*c.Capability.Major + c.Capability.Minor }

// versioned returns the names of a library of the toolkit, for the major versions whose code a driver can load and
// a card can run.
func versioned(c *cudalike.Card, driverVersion int, byMajor map[int]cudalike.Files) (files cudalike.Files) {
	for major := driverVersion / 1000; major > 0; major-- {
		if capabilityOf(c) < oldestCards[major] {
			continue
		}
		files.Linux = append(files.Linux, byMajor[major].Linux...)
		files.Windows = append(files.Windows, byMajor[major].Windows...)
	}
	return files
}
