// Package op has op builders, as DeepSpeed does: named operations that can say whether they suit a device, be
// built ahead of time, and be loaded.
//
//	adam, err := op.Load[*op.Adam](op.Lookup("fused_adam"), dev)
package op

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/accel/accel"
	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/apierror"
	"github.com/accel/accel/kernel"
)

// The ways in which a builder refuses, for [errors.Is].
var (
	ErrUnknown      = errors.New("no such op")
	ErrIncompatible = errors.New("the op does not suit the device")
)

// Definition describes an op, which is a T once it is loaded.
type Definition[T any] struct {
	// Name is lower-case words joined by underscores, such as "fused_adam".
	Name string

	// Kernels are those that it launches. A native kernel may come in several dialects: a device gets those in
	// its own, and must get at least one if there are any.
	Kernels []*kernel.Kernel

	// Check, if set, returns any other reason why the op cannot run on a device.
	Check func(*accel.Device) error

	// New makes the op, after its kernels for the device have been built.
	New func(dev *accel.Device, kernels []*kernel.Kernel) (T, error)
}

// Builder builds one op. Any goroutine may use it.
type Builder struct {
	name    string
	kernels []*kernel.Kernel
	check   func(*accel.Device) error
	result  reflect.Type
	create  func(*accel.Device, []*kernel.Kernel) (any, error) // the Definition's New; nil for an unknown name
}

var registry struct {
	sync.Mutex
	builders []*Builder
}

// Register makes an op known to [Lookup], [Builders] and [BuildAll].
func Register[T any](d Definition[T]) (*Builder, error) {
	b := &Builder{name: d.Name, kernels: slices.Clone(d.Kernels), check: d.Check, result: reflect.TypeFor[T]()}
	b.create = func(dev *accel.Device, kernels []*kernel.Kernel) (any, error) { return d.New(dev, kernels) }
	registry.Lock()
	defer registry.Unlock()
	var err error
	switch {
	case !driver.ValidName(d.Name):
		err = apierror.Invalid("the name %q is not lower-case words joined by underscores", d.Name)
	case d.New == nil || slices.Contains(d.Kernels, nil):
		err = apierror.Invalid("%s has no New, or a nil kernel", d.Name)
	case find(registry.builders, d.Name) != nil:
		err = apierror.Invalid("%s is already registered", find(registry.builders, d.Name).name)
	default:
		registry.builders = append(registry.builders, b)
		return b, nil
	}
	return nil, apierror.New("op.Register", nil, err)
}

// Builders returns the registered builders in order of name.
func Builders() []*Builder {
	registry.Lock()
	defer registry.Unlock()
	return slices.SortedFunc(slices.Values(registry.builders), func(a, b *Builder) int { return strings.Compare(a.name, b.name) })
}

func find(builders []*Builder, name string) *Builder {
	fold := func(name string) string {
		return strings.TrimSuffix(strings.ToLower(strings.ReplaceAll(name, "_", "")), "builder")
	}
	if i := slices.IndexFunc(builders, func(b *Builder) bool { return fold(b.name) == fold(name) }); i >= 0 {
		return builders[i]
	}
	return nil
}

// Lookup returns the builder with a name such as "fused_adam" or "FusedAdamBuilder". For an unknown name it returns
// one that suits no device, and whose errors match [ErrUnknown] and list the known names.
func Lookup(name string) *Builder {
	if b := find(Builders(), strings.TrimSpace(name)); b != nil {
		return b
	}
	return &Builder{name: name}
}

// Name returns the op's name.
func (b *Builder) Name() string {
	if b == nil {
		return ""
	}
	return b.name
}

// Compatible returns why the op cannot run on a device, or nil. It compiles nothing.
func (b *Builder) Compatible(dev *accel.Device) error {
	_, err := b.kernelsFor(dev)
	return apierror.New("op.Compatible", dev, err)
}

func (b *Builder) kernelsFor(dev *accel.Device) (kernels []*kernel.Kernel, err error) {
	if b == nil || b.create == nil {
		var names []string
		for _, known := range Builders() {
			names = append(names, known.name)
		}
		return nil, fmt.Errorf("%w: %q; there are %s", ErrUnknown, b.Name(), strings.Join(names, ", "))
	}
	if dev.Accelerator() == nil {
		return nil, apierror.Invalid("the device is nil")
	}
	if kernels, err = b.choose(dev); err == nil && b.check != nil {
		err = b.check(dev)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s: %w", ErrIncompatible, b.name, err)
	}
	return kernels, nil
}

func (b *Builder) choose(dev *accel.Device) ([]*kernel.Kernel, error) {
	isNative := func(k *kernel.Kernel) bool { return k.Native() != nil }
	kernels := slices.DeleteFunc(slices.Clone(b.kernels), func(k *kernel.Kernel) bool {
		return isNative(k) && k.Native().Dialect != dev.Accelerator().Dialect()
	})
	if i := slices.IndexFunc(b.kernels, isNative); i >= 0 && !slices.ContainsFunc(kernels, isNative) {
		return nil, fmt.Errorf("%s is %s, which %s does not take", b.kernels[i], b.kernels[i].Native().Dialect, dev)
	}
	for _, k := range kernels {
		for _, p := range k.Params() {
			if !dev.Supports(p.DType) {
				return nil, fmt.Errorf("%s needs %s, which %s lacks", k, p.DType, dev)
			}
		}
	}
	return kernels, nil
}

// IsCompiled reports whether the op suits a device and would load there with nothing to compile.
func (b *Builder) IsCompiled(dev *accel.Device) bool {
	kernels, err := b.kernelsFor(dev)
	return err == nil && !slices.ContainsFunc(kernels, func(k *kernel.Kernel) bool { return !dev.IsCompiled(k) })
}

// Build compiles the op's kernels for a device into the disk cache, where later processes find them. It blocks
// while the compiler runs. A failure is not remembered.
func (b *Builder) Build(dev *accel.Device) error {
	_, err := b.build(dev)
	return apierror.New("op.Build", dev, err)
}

func (b *Builder) build(dev *accel.Device) ([]*kernel.Kernel, error) {
	kernels, err := b.kernelsFor(dev)
	for i := 0; i < len(kernels) && err == nil; i++ {
		err = dev.Load(kernels[i])
	}
	return kernels, err
}

// BuildAll builds every registered op that suits a device, as an installer would.
func BuildAll(dev *accel.Device) error {
	var failures []error
	for _, b := range Builders() {
		if err := b.Build(dev); !errors.Is(err, ErrIncompatible) {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

// Load builds an op for a device if need be, and returns a new one. T is the type that it was registered with, or
// an interface that this implements, such as any.
func Load[T any](b *Builder, dev *accel.Device) (loaded T, err error) {
	kernels, err := b.build(dev)
	switch wanted := reflect.TypeFor[T](); {
	case err != nil:
	case b.result == wanted || wanted.Kind() == reflect.Interface && b.result.Implements(wanted):
		var made any
		if made, err = b.create(dev, kernels); err == nil {
			loaded, _ = made.(T) // it fails only for a nil interface
		}
	default:
		err = apierror.Invalid("%s is a %s, not a %s", b.name, b.result, wanted)
	}
	return loaded, apierror.New("op.Load", dev, err)
}
