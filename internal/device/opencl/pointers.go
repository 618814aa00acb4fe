package opencl

import (
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/dl"
)

// pointers is what shared virtual memory and Intel's unified shared memory have in common: their functions for
// these three things take the same arguments.
type pointers struct{ copier, filler, binder function }

func (p *pointers) copy(q *queue, dst, src place, size, event uintptr) error {
	return p.copier.quick(q.handle, 0, dst.pointer(), src.pointer(), size, 0, 0, event)
}

func (p *pointers) fill(q *queue, dst place, size, pattern, width uintptr) error {
	return p.filler.quick(q.handle, dst.pointer(), pattern, width, size, 0, 0, 0)
}

func (p *pointers) bind(_ *queue, kernel, index, handle uintptr) error {
	return p.binder.quick(kernel, index, handle)
}

//nolint:unparam // a memoryModel's may fail
func (*pointers) part(span driver.Span) (uintptr, error) { return placeOf(span).pointer(), nil }

func (*pointers) releasePart(uintptr) {}

// svm is coarse-grained shared virtual memory, which the host never maps.
type svm struct {
	pointers
	device *device
}

func newSVM(d *device) *svm { return &svm{pointers{cl.svmCopy, cl.svmFill, cl.setSVMArg}, d} }

func (s *svm) alloc(size uintptr) (uintptr, error) {
	if pointer := cl.svmAlloc.Quick(s.device.context, memReadWrite|s.device.sizeFlags(size), size, 0); pointer != 0 {
		return pointer, nil
	}
	return 0, cl.svmAlloc.failure(statusNoDeviceMemory) // it gives no reason
}

func (s *svm) free(pointer uintptr) error {
	cl.svmFree.Quick(s.device.context, pointer)
	return nil
}

func (s *svm) pin(size uintptr) (handle, host uintptr, err error) { return buffers{s.device}.pin(size) }

func (s *svm) unpin(handle, host uintptr) error { return buffers{s.device}.unpin(handle, host) }

const usmExtension = "cl_intel_unified_shared_memory"

type usm struct {
	pointers
	device                      *device
	onDevice, onHost, releasing function
}

func (u *usm) symbols() map[string]*function {
	return map[string]*function{
		"clEnqueueMemcpyINTEL": &u.copier, "clEnqueueMemFillINTEL": &u.filler, "clSetKernelArgMemPointerINTEL": &u.binder,
		"clDeviceMemAllocINTEL": &u.onDevice, "clHostMemAllocINTEL": &u.onHost, "clMemFreeINTEL": &u.releasing,
	}
}

// newUSM returns nil if the driver lacks a function.
func newUSM(d *device) *usm {
	u := &usm{device: d}
	for name, f := range u.symbols() {
		f.Name = name
		f.Address = cl.getExtensionFunction.Call(d.platform, uintptr(unsafe.Pointer(dl.CString(name))))
		if f.Address == 0 {
			return nil
		}
	}
	return u
}

// properties returns the list for an allocation of that size, or nil if it needs none.
func (u *usm) properties(size uintptr) *[3]uintptr {
	if flags := u.device.sizeFlags(size); flags != 0 {
		return &[...]uintptr{memFlagsIntel, flags, 0}
	}
	return nil
}

func (u *usm) alloc(size uintptr) (uintptr, error) {
	return u.onDevice.create(u.device.context, u.device.id, uintptr(unsafe.Pointer(u.properties(size))), size, 0)
}

func (u *usm) free(pointer uintptr) error { return u.releasing.quick(u.device.context, pointer) }

func (u *usm) pin(size uintptr) (handle, host uintptr, err error) {
	host, err = u.onHost.create(u.device.context, uintptr(unsafe.Pointer(u.properties(size))), size, 0)
	return host, host, err
}

func (u *usm) unpin(handle, _ uintptr) error { return u.free(handle) }
