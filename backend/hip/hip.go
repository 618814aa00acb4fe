// Package hip registers the backend "hip": AMD GPUs, through the HIP runtime of ROCm 6 or 7.
//
//	import _ "github.com/accel/accel/backend/hip"
//
// Kernels are built with hiprtc, which comes with the runtime. rocBLAS and ROCTx are used where they are installed.
package hip

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/cudalike"
	"github.com/accel/accel/kernel"
)

func init() {
	driver.Register(cudalike.NewBackend(cudalike.Vendor{
		Info: driver.Info{
			Name: "hip", Preference: 40, CompileBackends: []string{"hiprtc"}, Dialect: kernel.CUDAC,
			Traits: driver.Traits{
				Communication: "rccl", VisibleDevicesEnvs: []string{"HIP_VISIBLE_DEVICES"}, ExportEnvPrefixes: []string{"NCCL", "RCCL", "HSA_", "ROCM_PATH"},
			},
		},
		Maker:  "AMD",
		Remedy: "install ROCm 6 or 7, set ROCM_PATH if it is not in /opt/rocm, and check that you can open /dev/kfd",
		Load: func() (*cudalike.API, error) {
			library, err := openRuntime()
			if err != nil {
				return nil, err
			}
			return bind(library), nil
		},
	}))
}

var toolkit = cudalike.ROCmToolkit

// openRuntime leaves out ROCm 5, whose structs have other layouts.
func openRuntime() (*cudalike.Library, error) {
	files := cudalike.Files{Linux: []string{"libamdhip64.so.7", "libamdhip64.so.6"}, Windows: []string{"amdhip64_7.dll", "amdhip64_6.dll"}}
	return toolkit.Open(files, cudalike.ExplainDriver("hipDrvGetErrorName", "hipDrvGetErrorString", cudalike.CUDAKind))
}

// version is that of the runtime.
type version struct{ major, minor int }

func bind(l *cudalike.Library) *cudalike.API {
	f := l.Function
	copyAsync, loadModule := f("hipMemcpyAsync"), f("hipModuleLoadData")
	getVersion, getProperties := f("hipRuntimeGetVersion"), f("hipGetDevicePropertiesR0600")
	runtime := func() version {
		number, _ := getVersion.Get() // 0 finds no compiler
		return version{int(number / 10_000_000), int(number / 100_000 % 100)}
	}
	load := func(image []byte) (uintptr, error) { return loadModule.Get(uintptr(unsafe.Pointer(&image[0]))) }
	return &cudalike.API{
		Init: f("hipInit"), DeviceCount: f("hipGetDeviceCount"), DeviceGet: f("hipDeviceGet"), DeviceName: f("hipDeviceGetName"),
		DeviceUUID: f("hipDeviceGetUuid"), DeviceMemory: f("hipDeviceTotalMem"), DeviceAttribute: f("hipDeviceGetAttribute"),
		CanAccessPeer: f("hipDeviceCanAccessPeer"), SetContext: f("hipSetDevice"),
		PriorityRange: f("hipDeviceGetStreamPriorityRange"), EnablePeer: f("hipDeviceEnablePeerAccess"),

		MemoryInfo: f("hipMemGetInfo"), Alloc: f("hipMalloc"), Free: f("hipFree"),
		AllocHost: f("hipHostMalloc"), FreeHost: f("hipHostFree"), PointerAttribute: f("hipPointerGetAttribute"),
		Virtual: cudalike.VirtualAPI{
			Granularity: f("hipMemGetAllocationGranularity"), Reserve: f("hipMemAddressReserve"), Unreserve: f("hipMemAddressFree"),
			Create: f("hipMemCreate"), Release: f("hipMemRelease"), Map: f("hipMemMap"), Unmap: f("hipMemUnmap"), SetAccess: f("hipMemSetAccess"),
		},
		Copy: func(dst, src, size, stream uintptr) error {
			return copyAsync.DoQuick(dst, src, size, anyDirection, stream)
		},
		Memset: [...]cudalike.Function{f("hipMemsetD8Async"), f("hipMemsetD16Async"), f("hipMemsetD32Async")},

		StreamCreate: f("hipStreamCreateWithPriority"), StreamDestroy: f("hipStreamDestroy"), StreamQuery: f("hipStreamQuery"),
		StreamWait: f("hipStreamWaitEvent"),
		// There is no EventWait: hipEventSynchronize holds a lock that every other call on the event takes.
		EventCreate: f("hipEventCreateWithFlags"), EventRecord: f("hipEventRecord"), EventQuery: f("hipEventQuery"),
		EventDestroy: f("hipEventDestroy"), EventElapsed: f("hipEventElapsedTime"),
		BeginCapture: f("hipStreamBeginCapture"), EndCapture: f("hipStreamEndCapture"), Instantiate: f("hipGraphInstantiateWithFlags"),
		GraphLaunch: f("hipGraphLaunch"), GraphDestroy: f("hipGraphDestroy"), ExecutableGraphDestroy: f("hipGraphExecDestroy"),

		LoadKernel: cudalike.CUDALoader(load, f("hipModuleGetFunction")), UnloadModule: f("hipModuleUnload"),
		CheckNative: cudalike.CUDAChecker(f("hipFuncGetAttribute"), cudalike.Function{}), Launch: cudalike.CUDALaunch(f("hipModuleLaunchKernel")),

		Constants: cudalike.Constants{
			NotReady: notReady, PeerAlreadyEnabled: peerAlreadyEnabled, HostFlags: portable, StreamFlags: nonBlocking,
			UntimedEventFlags: disableTiming, RelaxedCapture: relaxedCapture,
			PointerOrdinal: pointerOrdinal, PCIDomain: pciDomain, PCIBus: pciBus, PCIDevice: pciDevice,
			CapabilityMajor: capabilityMajor, CapabilityMinor: capabilityMinor,

			// The runtime makes a fork the child of each stream that it waits for, and recurses without end over a cycle.
			ForksFollowOnlyOrigin: true,

			// In ROCm 7.2 an unmapped page stays taken, granting access can fail, and a fresh page can lose stores.
			PagesOnlyIfAsked: true,
		},
		Describe:  func(c *cudalike.Card) error { return describe(c, getProperties, runtime()) },
		Toolchain: func(c *cudalike.Card, _ string) (*cudalike.Toolchain, error) { return toolchain(c, runtime()) },
		BLAS:      func(c *cudalike.Card) (*cudalike.BLAS, error) { return openBLAS(c, runtime()) },
		Ranges: func() func(string) func() {
			files := cudalike.Files{Linux: []string{"librocprofiler-sdk-roctx.so.1", "librocprofiler-sdk-roctx.so.0", "libroctx64.so.4"}}
			return cudalike.NumberedRanges(toolkit, files, "roctxRangeStartA", "roctxRangeStop")
		},
	}
}

// properties is hipDeviceProp_tR0600, whose layout is fixed. No attribute gives the architecture.
type properties struct {
	_            [145]uint64
	architecture [256]byte
	_            [7]uint64
}

func describe(c *cudalike.Card, getProperties cudalike.Function, runtime version) error {
	var p properties
	if err := getProperties.Do(uintptr(unsafe.Pointer(&p)), c.Handle); err != nil {
		return err
	}
	columns := c.Attribute(maxGridX)
	if columns < 1 {
		return errors.New("the runtime does not give the size of a grid")
	}
	c.MaxColumns = func(items int) int { return min(columns, math.MaxUint32/items) } // the hardware counts items, in 32 bits
	c.Architecture = cudalike.Text(p.architecture[:])
	c.ComputeUnits = c.Attribute(multiprocessors)
	c.Limits = driver.Limits{
		GroupSize: c.Attribute(maxThreadsPerBlock), SharedMemory: c.Attribute(sharedMemoryPerBlock), SubgroupSize: c.Attribute(warpSize),
		Atomics32: true, Atomics64: true,
	}
	// ROCm 6 refuses to fill memory that spans two pages.
	c.HasVirtualMemory = runtime.major >= 7 && c.Attribute(virtualMemory) != 0
	c.Extra["runtime_version"] = fmt.Sprintf("%d.%d", runtime.major, runtime.minor)
	for key, attribute := range map[string]uintptr{
		"warp_size": warpSize, "l2_cache_size": l2CacheSize, "is_integrated": integrated, "shared_memory_per_block": sharedMemoryPerBlock,
	} {
		c.Extra[key] = strconv.Itoa(c.Attribute(attribute))
	}
	return nil
}

func toolchain(c *cudalike.Card, runtime version) (*cudalike.Toolchain, error) {
	files := cudalike.Files{Linux: []string{fmt.Sprint("libhiprtc.so.", runtime.major)}, Windows: []string{fmt.Sprintf("hiprtc%02d%02d.dll", runtime.major, runtime.minor)}}
	library, err := toolkit.Open(files, cudalike.ExplainBy("hiprtcGetErrorString"))
	if err != nil {
		return nil, fmt.Errorf("hiprtc is missing (%w); install ROCm's HIP runtime whole", err)
	}
	t, err := bindCompiler(library).Toolchain("hiprtc", kernel.CUDAC)
	if err != nil {
		return nil, err
	}
	// hiprtc's own version has long stood still.
	t.Target += fmt.Sprintf(" of HIP %d.%d for %s", runtime.major, runtime.minor, c.Architecture)
	t.NativeFlags = []string{"--offload-arch=" + c.Architecture, "-O3"}
	t.GeneratedFlags = append([]string{"-ffp-contract=off", "-w"}, t.NativeFlags...)
	return t, nil
}

func bindCompiler(l *cudalike.Library) *cudalike.Compiler {
	f := l.Function
	return &cudalike.Compiler{
		Version: f("hiprtcVersion"), Create: f("hiprtcCreateProgram"), Build: f("hiprtcCompileProgram"), Destroy: f("hiprtcDestroyProgram"),
		LogSize: f("hiprtcGetProgramLogSize"), Log: f("hiprtcGetProgramLog"), OutputSize: f("hiprtcGetCodeSize"), Output: f("hiprtcGetCode"),
	}
}
