package plugin

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/testing/backendtest"
	"github.com/accel/accel/internal/testing/standin"
	. "github.com/accel/accel/internal/testing/testenv"
)

func found(t *testing.T, paths ...string) []driver.Backend {
	known := driver.Backends() // before the variable is set, so that the registry stays without plugins
	t.Setenv("ACCEL_PLUGINS", strings.Join(paths, string(filepath.ListSeparator)))
	t.Setenv("ACCEL_CACHE_DIR", t.TempDir())
	return find(known)
}

func TestTheReferencePlugin(t *testing.T) {
	t.Setenv("CFLAGS", "-O0")
	a := accel.NewAccelerator(found(t, standin.Plugin(t, "mtia"))[0])
	backendtest.Conformance(t, a)
	dev := Must(a.Device(1))
	backendtest.NativeKernel(t, dev, `#include <stdint.h>
void scale(void *const *pointers, const int64_t *words, int64_t task, int64_t tasks) {
  for (int64_t i = task; i < words[0]; i += tasks) ((float *)pointers[0])[words[2] + i] *= (union { int64_t bits; float x; }){words[4]}.x;
}`, 1)

	Must(dev.DefaultStream().Alloc(64 << 20)).Free()
	OK(t, dev.EmptyCache(t.Context()))
	peak := dev.MemoryStats().Backend["dram.peak_bytes"]
	dev.ResetPeakMemoryStats()
	if after := dev.MemoryStats().Backend["dram.peak_bytes"]; dev.String() != "mtia:1" || dev.Properties().Extra["card"] != "1" || peak < 64<<20 || after >= 64<<20 {
		t.Errorf("%s has %+v, and peaks of %d and %d", dev, dev.Properties(), peak, after)
	}
}

func fromSource(t *testing.T, source string) string {
	file := filepath.Join(t.TempDir(), "plugin.c")
	OK(t, os.WriteFile(file, []byte("#include \"accel_plugin.h\"\n"+source), 0o600))
	return standin.Compile(t, "-Iinclude", file)
}

func withTable(t *testing.T, fields string) string {
	return fromSource(t, "const accel_plugin *accel_get_plugin(uint32_t v) { static accel_plugin p = {"+fields+"}; return &p; }")
}

func TestABadLibraryIsRefusedByName(t *testing.T) {
	cases := []struct{ path, name, reason string }{
		{filepath.Join(t.TempDir(), "absent.so"), "plugin1", "No such file"},
		{fromSource(t, ""), "plugin2", "does not export accel_get_plugin"},
		{withTable(t, `2, sizeof p, "newer"`), "newer", "built for version 2"},
		{withTable(t, `1, sizeof p, "empty"`), "empty", "lacks describe_status, count_devices"},
		{withTable(t, `1, sizeof p, "Bad Name"`), "plugin3", `"Bad Name"`},
		{standin.Plugin(t, "cpu"), "plugin4", "another backend has its name"},
	}
	var paths []string
	for _, c := range cases {
		paths = append(paths, c.path, " ", c.path)
	}
	backends := found(t, paths...)
	for i, c := range cases {
		a := accel.NewAccelerator(backends[i])
		Fails(t, ErrorOf(a.Device(0)), accel.ErrUnavailable, c.path, c.reason)
		if a.Name() != c.name || len(backends) != len(cases) {
			t.Errorf("%s is listed as %s, among %d", c.path, a.Name(), len(backends))
		}
	}
}

func TestWithNoPluginMTIAIsNotBuilt(t *testing.T) {
	a := Must(accel.LookupAccelerator("mtia"))
	Fails(t, ErrorOf(a.Device(0)), accel.ErrUnavailable, "not built", "ACCEL_PLUGINS")
	if a.IsBuilt() || a.DeviceCount() != 0 {
		t.Error("it is built")
	}
}

func TestTheStructsMatchTheHeader(t *testing.T) {
	source := "#include <stddef.h>\n"
	assert := func(expression string, value uintptr) {
		source += fmt.Sprintf("_Static_assert(%s == %d, %[1]q);\n", expression, value)
	}
	for name, mirror := range map[string]reflect.Type{
		"property": reflect.TypeFor[cProperty](), "statistic": reflect.TypeFor[cStatistic](), "device": reflect.TypeFor[cDevice](),
		"parameter": reflect.TypeFor[cParameter](), "kernel": reflect.TypeFor[cKernel](), "launch": reflect.TypeFor[cLaunch](),
		"bytes": reflect.TypeFor[cBytes](), "limits": reflect.TypeFor[cLimits](), "plugin": reflect.TypeFor[table](),
	} {
		assert("sizeof(accel_"+name+")", mirror.Size())
		for field := range mirror.Fields() {
			inC := strings.ToLower(regexp.MustCompile(`[A-Z]`).ReplaceAllString(field.Name, "_$0"))
			if field.Type == reflect.TypeFor[function]() {
				first, _ := mirror.FieldByName("describeStatus")
				inC = functionNames[(field.Offset-first.Offset)/field.Type.Size()]
			}
			if !field.Anonymous {
				assert(fmt.Sprintf("offsetof(accel_%s, %s)", name, inC), field.Offset)
			}
		}
	}
	fromSource(t, source)
}
