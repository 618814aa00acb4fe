package opencl

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/accel/accel/driver"
)

func (c *Card) kind() string {
	switch {
	case c.IsGPU():
		return "gpu"
	case c.IsCPU():
		return "cpu"
	}
	return "accelerator"
}

// Limits implements [driver.LimitReporter].
func (d *device) Limits() driver.Limits {
	return driver.Limits{
		GroupSize:    min(d.number(deviceMaxGroupSize), d.number(deviceMaxItemSizes)), // the first is that of the only dimension in use
		SharedMemory: d.number(deviceLocalMemorySize),
		SubgroupSize: d.subgroupSize(),
		SerialGroups: d.IsCPU(),
		Atomics32:    true, // part of OpenCL since 1.1
		Atomics64:    d.has("cl_khr_int64_base_atomics"),
	}
}

// subgroupSize is 0 unless a vendor's extension gives one number. Intel's compiler chooses among several.
func (c *Card) subgroupSize() int {
	switch {
	case !c.IsGPU():
		return 0
	case c.has("cl_nv_device_attribute_query"):
		return c.number(deviceWarpSizeNV)
	case c.has("cl_amd_device_attribute_query"):
		return c.number(deviceWavefrontWidthAMD)
	}
	return 0
}

// intelSubgroups returns the sizes of subgroup that a kernel can ask for, and then shuffle within.
func (c *Card) intelSubgroups() []int {
	if !c.has("cl_intel_subgroups") {
		return nil
	}
	sizes, _ := list[int](&cl.getDeviceInfo, c.id, deviceSubGroupSizes) // or none
	return sizes
}

// Properties returns what every OpenCL device can tell, under the keys that torch.xpu has for it.
func (c *Card) Properties() map[string]string {
	return map[string]string{
		"platform_name":       text(&cl.getPlatformInfo, c.platform, platformName),
		"type":                c.kind(),
		"driver_version":      c.text(deviceDriverVersion),
		"version":             c.text(deviceVersion),
		"max_work_group_size": strconv.Itoa(c.number(deviceMaxGroupSize)),
		"local_mem_size":      strconv.Itoa(c.number(deviceLocalMemorySize)),
		"has_fp16":            strconv.FormatBool(c.has("cl_khr_fp16")),
		"has_fp64":            strconv.FormatBool(c.has("cl_khr_fp64")),
		"has_atomic64":        strconv.FormatBool(c.has("cl_khr_int64_base_atomics")),
	}
}

// IntelProperties returns all of torch.xpu's keys that have no field in driver.Properties. A number that the driver
// does not tell is 0; OpenCL has no query for the memory's clock rate or bus width.
func (c *Card) IntelProperties() map[string]string {
	sizes, _ := list[int](&cl.getDeviceInfo, c.id, deviceSubGroupSizes) // or none
	has := func(extension string) string { return strconv.FormatBool(c.has("cl_intel_" + extension)) }
	properties := map[string]string{
		"device_id":             strconv.Itoa(c.number(deviceID)),
		"architecture":          strconv.Itoa(c.number(deviceIPVersion)),
		"max_compute_units":     strconv.Itoa(c.number(deviceComputeUnits)),
		"gpu_eu_count":          strconv.Itoa(c.number(deviceComputeUnits)), // Intel counts each as a compute unit
		"gpu_subslice_count":    strconv.Itoa(c.number(deviceSlices) * c.number(deviceSubSlicesPerSlice)),
		"max_num_sub_groups":    strconv.Itoa(c.number(deviceMaxSubGroups)),
		"sub_group_sizes":       strings.Trim(fmt.Sprint(sizes), "[]"),
		"last_level_cache_size": strconv.Itoa(c.number(deviceCacheSize)),
		"memory_clock_rate":     "0",
		"memory_bus_width":      "0",
		"is_integrated_gpu":     strconv.FormatBool(c.IsGPU() && c.number(deviceUnifiedMemory) != 0),

		"has_bfloat16_conversions":                               has("bfloat16_conversions"),
		"has_subgroup_2d_block_io":                               has("subgroup_2d_block_io"),
		"has_subgroup_matrix_multiply_accumulate":                has("subgroup_matrix_multiply_accumulate"),
		"has_subgroup_matrix_multiply_accumulate_tensor_float32": has("subgroup_matrix_multiply_accumulate_tf32"),
	}
	if !c.IsGPU() {
		properties["gpu_eu_count"] = "0"
	}
	maps.Copy(properties, c.Properties())
	return properties
}
