package opencl

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/dl"
)

// function is one of the driver's. Calling one that it lacks is an error.
type function struct{ dl.Func }

// cl holds the loader's functions, once load has succeeded.
var cl struct {
	getPlatformIDs, getPlatformInfo, getDeviceIDs, getDeviceInfo, getExtensionFunction function
	createContext, releaseContext, createQueue, createQueueWithProperties, flush       function

	createBuffer, createSubBuffer, releaseBuffer, mapBuffer, unmapBuffer function
	readBuffer, writeBuffer, copyBuffer, fillBuffer                      function
	svmAlloc, svmFree, svmCopy, svmFill, setSVMArg                       function

	createProgramWithSource, createProgramWithBinary, buildProgram, releaseProgram function
	getProgramInfo, getProgramBuildInfo                                            function
	createKernel, getKernelInfo, getKernelGroupInfo, releaseKernel, setArg, launch function

	marker, barrier, waitForEvents, getEventInfo, getEventProfilingInfo function
	retainEvent, releaseEvent, createUserEvent, setUserEventStatus      function
}

var symbols = map[string]*function{
	"clGetPlatformIDs": &cl.getPlatformIDs, "clGetPlatformInfo": &cl.getPlatformInfo,
	"clGetDeviceIDs": &cl.getDeviceIDs, "clGetDeviceInfo": &cl.getDeviceInfo,
	"clGetExtensionFunctionAddressForPlatform": &cl.getExtensionFunction,

	"clCreateContext": &cl.createContext, "clReleaseContext": &cl.releaseContext, "clFlush": &cl.flush,
	"clCreateCommandQueue": &cl.createQueue, "clCreateCommandQueueWithProperties": &cl.createQueueWithProperties,

	"clCreateBuffer": &cl.createBuffer, "clCreateSubBuffer": &cl.createSubBuffer, "clReleaseMemObject": &cl.releaseBuffer,
	"clEnqueueMapBuffer": &cl.mapBuffer, "clEnqueueUnmapMemObject": &cl.unmapBuffer,
	"clEnqueueReadBuffer": &cl.readBuffer, "clEnqueueWriteBuffer": &cl.writeBuffer,
	"clEnqueueCopyBuffer": &cl.copyBuffer, "clEnqueueFillBuffer": &cl.fillBuffer,
	"clSVMAlloc": &cl.svmAlloc, "clSVMFree": &cl.svmFree, "clSetKernelArgSVMPointer": &cl.setSVMArg,
	"clEnqueueSVMMemcpy": &cl.svmCopy, "clEnqueueSVMMemFill": &cl.svmFill,

	"clCreateProgramWithSource": &cl.createProgramWithSource, "clCreateProgramWithBinary": &cl.createProgramWithBinary,
	"clBuildProgram": &cl.buildProgram, "clReleaseProgram": &cl.releaseProgram,
	"clGetProgramInfo": &cl.getProgramInfo, "clGetProgramBuildInfo": &cl.getProgramBuildInfo,
	"clCreateKernel": &cl.createKernel, "clReleaseKernel": &cl.releaseKernel,
	"clGetKernelInfo": &cl.getKernelInfo, "clGetKernelWorkGroupInfo": &cl.getKernelGroupInfo,
	"clSetKernelArg": &cl.setArg, "clEnqueueNDRangeKernel": &cl.launch,

	"clEnqueueMarkerWithWaitList": &cl.marker, "clEnqueueBarrierWithWaitList": &cl.barrier,
	"clWaitForEvents": &cl.waitForEvents, "clGetEventInfo": &cl.getEventInfo, "clGetEventProfilingInfo": &cl.getEventProfilingInfo,
	"clRetainEvent": &cl.retainEvent, "clReleaseEvent": &cl.releaseEvent,
	"clCreateUserEvent": &cl.createUserEvent, "clSetUserEventStatus": &cl.setUserEventStatus,
}

var load = sync.OnceValue(func() error {
	library, err := dl.Open(map[string][]string{
		"linux":   {"libOpenCL.so.1"},
		"darwin":  {"/System/Library/Frameworks/OpenCL.framework/OpenCL"},
		"windows": {"OpenCL.dll"},
	}[runtime.GOOS]...)
	if err != nil {
		return fmt.Errorf("the OpenCL loader is missing (%w)", err)
	}
	for name, f := range symbols {
		f.Func = library.Func(name)
	}
	return nil
})

func (f *function) missing() error { return fmt.Errorf("the OpenCL driver has no %s", f.Name) }

// failure returns nil for success.
func (f *function) failure(status int32) error {
	if status == 0 {
		return nil
	}
	name := statusNames[status]
	if name == "" {
		name = "an unknown status"
	}
	return &driver.Error{Call: f.Name, Code: int(status), Err: errors.New(name)}
}

// call is for a function that returns a status.
//
//go:uintptrescapes
func (f *function) call(args ...uintptr) error { return f.quick(args...) }

// quick is call with the rules of [dl.Func.Quick].
func (f *function) quick(args ...uintptr) error {
	if f.Address == 0 {
		return f.missing()
	}
	return f.failure(int32(f.Quick(args...)))
}

// create is for a function that returns an object, and takes a last argument, which create adds, for its status.
//
//go:uintptrescapes
func (f *function) create(args ...uintptr) (uintptr, error) {
	if f.Address == 0 {
		return 0, f.missing()
	}
	status := new(int32)
	var pinner runtime.Pinner
	pinner.Pin(status)
	defer pinner.Unpin()
	object := f.Quick(append(args, uintptr(unsafe.Pointer(status)))...)
	return object, f.failure(*status)
}

// release is for a function that fails only if the handle is not valid.
func (f *function) release(handle uintptr) { f.Quick(handle) }

// list calls one of the functions that describe an object, with the arguments up to the parameter's name.
func list[T any](f *function, about ...uintptr) ([]T, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	size := new(uintptr)
	pinner.Pin(size)
	if err := f.quick(append(about, 0, 0, uintptr(unsafe.Pointer(size)))...); err != nil || *size == 0 {
		return nil, err
	}
	var one T
	values := make([]T, (*size+unsafe.Sizeof(one)-1)/unsafe.Sizeof(one))
	pinner.Pin(&values[0])
	return values, f.quick(append(about, *size, uintptr(unsafe.Pointer(&values[0])), 0)...)
}

// value is list for one value, which is zero if the driver does not know it.
func value[T any](f *function, about ...uintptr) (first T) {
	if values, err := list[T](f, about...); err == nil && len(values) > 0 {
		return values[0]
	}
	return first
}

func text(f *function, about ...uintptr) string {
	bytes, _ := list[byte](f, about...) // empty if the driver does not know it
	return strings.Trim(string(bytes), "\x00 \n")
}
