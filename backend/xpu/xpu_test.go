package xpu_test

import (
	"os"
	"slices"
	"testing"

	"github.com/accel/accel"
	_ "github.com/accel/accel/backend/opencl"
	_ "github.com/accel/accel/backend/xpu"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/testing/backendtest"
	. "github.com/accel/accel/internal/testing/testenv"
)

// ACCEL_TEST_INTEL_OPENCL names the prefix of conda-forge's intel-opencl-rt.
func TestMain(m *testing.M) {
	if prefix := os.Getenv("ACCEL_TEST_INTEL_OPENCL"); prefix != "" && !backendtest.HasChosenDriver() {
		Must(0, os.Setenv("OCL_ICD_VENDORS", prefix+"/etc/OpenCL/vendors"))
	}
	os.Exit(m.Run())
}

func open(t *testing.T) *accel.Device {
	t.Setenv("ACCEL_XPU_ALLOW_CPU", "1")
	Need(t, Must(accel.LookupAccelerator("xpu")).Unavailable())
	return Must(accel.OpenDevice("xpu:0"))
}

func TestConformance(t *testing.T) { backendtest.Suite(t, open(t)) }

func TestACPUIsTakenOnlyWhenAsked(t *testing.T) {
	if open(t).Properties().Extra["type"] != "cpu" {
		t.Skip("this machine has an Intel GPU")
	}
	if a := Must(accel.DefaultAccelerator()); a.Name() == "xpu" {
		t.Error("detection chose the CPU runtime")
	}
	t.Setenv("ACCEL_XPU_ALLOW_CPU", "")
	Fails(t, ErrorOf(Registered("xpu").Count()), nil, "ACCEL_XPU_ALLOW_CPU=1")
}

func TestACardIsListedOnce(t *testing.T) {
	xpu, opencl := open(t).Accelerator(), Must(accel.LookupAccelerator("opencl"))
	listed := slices.DeleteFunc(accel.Devices(), func(name accel.DeviceName) bool { return name.Backend == "cpu" || name.Backend == "sim" })
	if len(listed) != opencl.DeviceCount() || listed[0].Backend != xpu.Name() {
		t.Errorf("the %d devices of opencl are listed as %v", opencl.DeviceCount(), listed)
	}
}

func TestProperties(t *testing.T) {
	p := open(t).Properties()
	for _, key := range []string{
		"platform_name", "type", "device_id", "driver_version", "version", "architecture", "max_compute_units", "gpu_eu_count",
		"gpu_subslice_count", "max_work_group_size", "max_num_sub_groups", "sub_group_sizes", "local_mem_size", "last_level_cache_size",
		"memory_clock_rate", "memory_bus_width", "is_integrated_gpu", "has_fp16", "has_fp64", "has_atomic64", "has_bfloat16_conversions",
		"has_subgroup_matrix_multiply_accumulate", "has_subgroup_matrix_multiply_accumulate_tensor_float32", "has_subgroup_2d_block_io",
	} {
		if p.Extra[key] == "" {
			t.Errorf("%s is missing", key)
		}
	}
	if p.Extra["memory_model"] != "usm" || p.Extra["max_work_group_size"] == "0" || !slices.Contains(p.DTypes, dtype.BF16) {
		t.Errorf("the properties are %v", p)
	}
}
