// Package mlu registers the backend "mlu": Cambricon's cards, through CNDrv on each device's shared context.
//
//	import _ "github.com/accel/accel/backend/mlu"
//
// It finds CNDrv and CNRTC, which builds its kernels, through NEUWARE_HOME. The cards have no f64.
package mlu

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/alloc"
	"github.com/accel/accel/internal/device/cudalike"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/kernel"
)

func init() {
	driver.Register(cudalike.NewBackend(cudalike.Vendor{
		Info: driver.Info{
			Name: "mlu", Preference: 30, CompileBackends: []string{"cnrtc"}, Dialect: kernel.BANGC,
			Traits: driver.Traits{
				Communication: "cncl", VisibleDevicesEnvs: []string{"MLU_VISIBLE_DEVICES"}, ExportEnvPrefixes: []string{"NEUWARE_HOME", "CNCL", "LD_LIBRARY", "PATH"},
			},
		},
		Maker:    "Cambricon",
		Remedy:   "install Cambricon's driver and CNToolkit, set NEUWARE_HOME, and check that cnmon lists a card",
		Segments: new(alloc.MLUSizes()),
		Load: func() (*cudalike.API, error) {
			files := cudalike.Files{Linux: []string{"libcndrv.so"}}
			library, err := toolkit.Open(files, cudalike.ExplainDriver("cnGetErrorName", "cnGetErrorString", kindOf))
			if err != nil {
				return nil, err
			}
			return bind(library), nil
		},
	}))
}

var toolkit = cudalike.NeuwareToolkit

// The numbers of cn_api.h.
const (
	notReady       = 1
	timedOut       = 100052
	noTiming       = 4 // of a notifier
	relaxedCapture = 2
	blockTasks     = 1 // the class of a kernel whose tasks each take one core
	pointerOrdinal = 7

	capabilityMajor     = 0x1
	capabilityMinor     = 0x2
	hasBF16             = 0x7
	waitsAcrossContexts = 0x109
	maxTasks            = 0x201
	clusters            = 0x205
	coresPerCluster     = 0x206
	instructionSet      = 0x20a
	nramBytes           = 0x302
	pciBus              = 0x406
	pciDevice           = 0x407
	pciDomain           = 0x408
)

// kindOf takes a kernel that the device has stopped for the loss of the device, whose context is then spoiled.
func kindOf(status int32) error {
	const (
		noHostMemory, noDeviceMemory, pastProcessLimit = 100010, 100100, 100101
		uncorrectableECC, ranTooLong, exception        = 100016, 100121, 100200
		firstKernelError, lastKernelError              = 100123, 100138
	)
	switch {
	case status == noHostMemory, status == noDeviceMemory, status == pastProcessLimit:
		return driver.ErrOutOfMemory
	case status == uncorrectableECC, status == ranTooLong, status == exception, firstKernelError <= status && status <= lastKernelError:
		return driver.ErrDeviceLost
	}
	return nil
}

func bind(l *cudalike.Library) *cudalike.API {
	f := l.Function
	copyAsync, invoke, getVersion := f("cnMemcpyAsync_V3", "cnMemcpyAsync_V2", "cnMemcpyAsync"), f("cnInvokeKernel"), f("cnGetLibVersion")
	return &cudalike.API{
		Init: f("cnInit"), DeviceCount: f("cnDeviceGetCount"), DeviceGet: f("cnDeviceGet"), DeviceName: f("cnDeviceGetName"),
		DeviceUUID: f("cnDeviceGetUuid"), DeviceMemory: f("cnDeviceTotalMem"), DeviceAttribute: f("cnDeviceGetAttribute"),
		CanAccessPeer: f("cnDeviceCanPeerAble"), RetainContext: f("cnSharedContextAcquire"), SetContext: f("cnCtxSetCurrent"),
		PriorityRange: f("cnCtxGetQueuePriorityRange"),

		MemoryInfo: f("cnMemGetInfo"), Alloc: f("cnMalloc"), Free: f("cnFree"), AllocHost: f("cnMallocHost"), FreeHost: f("cnFreeHost"),
		PointerAttribute: f("cnGetMemAttribute"), CopyPeer: f("cnMemcpyPeerAsync"),
		Copy:   func(dst, src, size, queue uintptr) error { return copyAsync.DoQuick(dst, src, size, queue) },
		Memset: [...]cudalike.Function{f("cnMemsetD8Async"), f("cnMemsetD16Async"), f("cnMemsetD32Async")},

		StreamCreate: f("cnCreateQueueWithPriority"), StreamDestroy: f("cnDestroyQueue"), StreamQuery: f("cnQueryQueue"), StreamWait: f("cnQueueWaitNotifier"),
		EventCreate: f("cnCreateNotifier"), EventRecord: f("cnPlaceNotifier"), EventQuery: f("cnQueryNotifier"), EventWait: f("cnWaitNotifier"),
		EventDestroy: f("cnDestroyNotifier"), EventElapsed: f("cnNotifierElapsedTime"),
		BeginCapture: f("cnQueueBeginCapture"), EndCapture: f("cnQueueEndCapture"), Instantiate: f("cnTaskTopoInstantiate"),
		GraphLaunch: f("cnTaskTopoEntityInvoke"), GraphDestroy: f("cnTaskTopoDestroy"), ExecutableGraphDestroy: f("cnTaskTopoEntityDestroy"),

		LoadKernel: kernelLoader(f("cnModuleLoadFatBinary"), f("cnModuleGetKernel")), UnloadModule: f("cnModuleUnload"), CheckNative: checkNative,
		Launch: func(function, tasks, _, _, queue, params uintptr) error {
			return invoke.DoQuick(function, tasks, 1, 1, blockTasks, 0, queue, params, 0)
		},

		Constants: cudalike.Constants{
			NotReady: notReady, UntimedEventFlags: noTiming, RelaxedCapture: relaxedCapture, PointerOrdinal: pointerOrdinal, NormalIsLeast: true,
			WaitTimedOut: timedOut, CopiesOnOwner: true,
			PCIDomain: pciDomain, PCIBus: pciBus, PCIDevice: pciDevice, CapabilityMajor: capabilityMajor, CapabilityMinor: capabilityMinor,
		},
		Describe:  func(c *cudalike.Card) error { return describe(c, getVersion) },
		Toolchain: toolchain,
		Ranges:    profilerRanges,
	}
}

// kernelLoader is for calls that, unlike CUDA's, take their result last.
func kernelLoader(load, getKernel cudalike.Function) func([]byte, string) (uintptr, uintptr, error) {
	return func(image []byte, entry string) (function, module uintptr, err error) {
		if err = load.Do(uintptr(unsafe.Pointer(&image[0])), uintptr(unsafe.Pointer(&module))); err != nil {
			return 0, 0, err
		}
		err = getKernel.Do(module, uintptr(unsafe.Pointer(dl.CString(entry))), uintptr(unsafe.Pointer(&function)))
		return function, module, err
	}
}

func checkNative(_ uintptr, native *kernel.Native) error {
	if native.GroupSize != 1 {
		return fmt.Errorf("a group is one task on this device, so the GroupSize of %s must be 1, not %d", native.Entry, native.GroupSize)
	}
	return nil
}

func describe(c *cudalike.Card, getVersion cudalike.Function) error {
	tasks := c.Attribute(maxTasks)
	c.ComputeUnits = c.Attribute(clusters) * c.Attribute(coresPerCluster)
	if c.ComputeUnits < 1 || tasks < 1 {
		return errors.New("the driver does not give the number of cores")
	}
	c.Tasks = c.ComputeUnits
	c.IsIsolated = c.Attribute(waitsAcrossContexts) == 0
	c.MaxColumns = func(int) int { return tasks }
	// One task loops over the items of a group, so the card sets no bound on them.
	c.Limits = driver.Limits{GroupSize: math.MaxInt32, SharedMemory: c.Attribute(nramBytes), SerialGroups: true, Atomics32: true, Atomics64: true}
	c.Architecture = fmt.Sprint("mtp_", c.Attribute(instructionSet))
	c.DTypes = slices.DeleteFunc(c.DTypes, func(t dtype.DType) bool { return t == dtype.F64 || t == dtype.BF16 && c.Attribute(hasBF16) == 0 })
	c.Extra["cluster_count"] = strconv.Itoa(c.Attribute(clusters))
	c.Extra["nram_size"] = strconv.Itoa(c.Attribute(nramBytes))

	var major, minor, patch int32
	if getVersion.Do(uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor)), uintptr(unsafe.Pointer(&patch))) == nil {
		c.Extra["driver_version"] = fmt.Sprintf("%d.%d.%d", major, minor, patch)
	}
	return nil
}

func toolchain(c *cudalike.Card, _ string) (*cudalike.Toolchain, error) {
	l, err := toolkit.Open(cudalike.Files{Linux: []string{"libcnrtc.so"}}, cudalike.ExplainBy("cnrtcTransStatusToString"))
	if err != nil {
		return nil, fmt.Errorf("CNRTC is missing (%w); install CNToolkit whole, and set NEUWARE_HOME", err)
	}
	f := l.Function
	compiler := &cudalike.Compiler{
		Version: f("cnrtcVersion"), Create: f("cnrtcCreateCode"), Build: f("cnrtcCompileCode"), Destroy: f("cnrtcDestroyCode"),
		LogSize: f("cnrtcGetCompilationLogSize"), Log: f("cnrtcGetCompilationLog"), OutputSize: f("cnrtcGetFatBinarySize"), Output: f("cnrtcGetFatBinary"),
	}
	t, err := compiler.Toolchain("CNRTC", kernel.BANGC)
	if err != nil {
		return nil, err
	}
	t.Target += fmt.Sprintf(" of CNDrv %s for %s", c.Extra["driver_version"], c.Architecture)
	t.NativeFlags = []string{"--bang-mlu-arch=" + c.Architecture, "--bang-fatbin-only", "-O2"}
	t.GeneratedFlags = t.NativeFlags
	return t, nil
}
