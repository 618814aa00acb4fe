// Package plugin registers a backend for each library in ACCEL_PLUGINS, under the name that the library gives.
// That is how "mtia", whose runtime is not public, and any other vendor's are reached.
//
//	import _ "github.com/accel/accel/backend/plugin"
//
// The libraries are loaded when the accelerators are first listed. One that is refused is listed too, as an
// unavailable backend that says why. include/accel_plugin.h is the interface, and docs/plugins.md the guide.
package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/kernel"
)

func init() { driver.RegisterFinder(find) }

// preference puts a plugin after the vendors' own backends, and before cpu.
const preference = 15

func find(known []driver.Backend) (found []driver.Backend) {
	isTaken := func(name string) bool {
		return slices.ContainsFunc(slices.Concat(known, found), func(b driver.Backend) bool { return b.Info().Name == name })
	}
	var paths []string
	for _, path := range filepath.SplitList(os.Getenv("ACCEL_PLUGINS")) {
		if path = strings.TrimSpace(path); path == "" || slices.Contains(paths, path) {
			continue
		}
		paths = append(paths, path)
		b := load(path)
		if isTaken(b.info.Name) {
			b.refuse(fmt.Errorf("another backend has its name, %s", b.info.Name))
		}
		for n := 1; !driver.ValidName(b.info.Name) || isTaken(b.info.Name); n++ {
			b.info.Name = fmt.Sprint("plugin", n)
		}
		found = append(found, b)
	}
	return found
}

type backend struct {
	*table
	path    string
	info    driver.Info
	refusal error
}

func (b *backend) refuse(reason error) {
	b.refusal = cmp.Or(b.refusal, fmt.Errorf("the plugin %s is refused: %w", b.path, reason))
}

func load(path string) *backend {
	b := &backend{table: &table{}, path: path, info: driver.Info{Preference: preference, CompileBackends: []string{"plugin"}}}
	if err := b.bind(); err != nil {
		b.refuse(err)
	}
	return b
}

func (b *backend) bind() error {
	library, err := dl.Open(b.path)
	if err != nil {
		return err
	}
	get := library.Func("accel_get_plugin")
	if get.Address == 0 {
		return errors.New("it does not export accel_get_plugin")
	}
	address := get.Quick(version)
	if address == 0 {
		return fmt.Errorf("it has nothing to offer for version %d of the interface", version)
	}
	head := (*header)(dl.Pointer(address))
	switch b.info.Name = dl.GoString(head.name); {
	case head.version != version:
		return fmt.Errorf("it is built for version %d of the interface, and this program has version %d", head.version, version)
	case !driver.ValidName(b.info.Name):
		return fmt.Errorf("its name %q is not a lower-case word", b.info.Name)
	}
	// What an older plugin lacks stays zero, and what a newer one adds is left.
	copy(unsafe.Slice((*byte)(unsafe.Pointer(b.table)), unsafe.Sizeof(table{})), unsafe.Slice((*byte)(dl.Pointer(address)), head.size))
	if missing := b.missing(); len(missing) > 0 {
		return fmt.Errorf("it lacks %s", strings.Join(missing, ", "))
	}

	b.info.Dialect = kernel.Dialect(dl.GoString(b.dialect))
	if dialects := []kernel.Dialect{kernel.PlainC, kernel.OpenCLC, kernel.CUDAC, kernel.BANGC}; !slices.Contains(dialects, b.info.Dialect) {
		return fmt.Errorf("its dialect %q is not one of %q", b.info.Dialect, dialects)
	}
	if variable := dl.GoString(b.visibleDevices); variable != "" {
		b.info.Traits.VisibleDevicesEnvs = []string{variable}
	}
	if prefix := dl.GoString(b.variablePrefix); prefix != "" {
		b.info.Traits.ExportEnvPrefixes = []string{prefix}
	}
	return nil
}

func (b *backend) Info() driver.Info { return b.info }

func (b *backend) Count() (int, error) {
	if b.refusal != nil {
		return 0, b.refusal
	}
	defer dl.KeepSignals()()
	var count int32
	err := b.call(&b.countDevices, uintptr(unsafe.Pointer(&count)))
	return int(count), err
}

func (b *backend) Init() error { return b.refusal }
