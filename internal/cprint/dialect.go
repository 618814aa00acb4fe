package cprint

import "github.com/accel/accel/kernel"

// space is where an array lives.
type space int

const (
	private space = iota
	shared
	global
)

// dialect is how one kind of C spells things.
type dialect struct {
	onHost       bool // a phase is a loop, and the entry point runs a range of elements or groups
	header       string
	doubleHeader string
	inline       string
	spaces       [3]string

	floatSuffix string // of a maths function for float32

	// Formats. The atomic ones take a pointer and then their operands, and give the old value.
	entry                     string // takes the items in a group
	item, group, globalItem   string
	barrier, barrierAndFence  string
	atomicAdd, atomicExchange map[int]string // by width in bytes
	compareExchange           map[int]string
	wideAtomicsHeader         string
}

const commonHeader = `typedef struct { i64 kind, index, size; } accel_fault;
`

var dialects = map[kernel.Dialect]*dialect{
	kernel.OpenCLC: {
		header: `#pragma OPENCL FP_CONTRACT OFF
typedef long i64; typedef int i32; typedef ulong u64; typedef uint u32; typedef ushort u16; typedef uchar u8; typedef float f32;
`,
		doubleHeader:      "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\ntypedef double f64;\n",
		wideAtomicsHeader: "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable",
		inline:            "static inline",
		spaces:            [...]string{private: "", shared: "__local ", global: "__global "},
		entry:             "__kernel __attribute__((reqd_work_group_size(%d, 1, 1))) void",
		item:              "get_local_id(0)",
		group:             "get_group_id(0)",
		globalItem:        "get_global_id(0)",
		barrier:           "barrier(CLK_LOCAL_MEM_FENCE);",
		barrierAndFence:   "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
		atomicAdd:         map[int]string{4: "atomic_add(%s, %s)", 8: "atom_add(%s, %s)"},
		atomicExchange:    map[int]string{4: "atomic_xchg(%s, %s)", 8: "atom_xchg(%s, %s)"},
		compareExchange:   map[int]string{4: "atomic_cmpxchg(%s, %s, %s)", 8: "atom_cmpxchg(%s, %s, %s)"},
	},
	kernel.HostC: {
		onHost: true,
		header: HostHeader + `#include <math.h>
typedef int64_t i64; typedef int32_t i32; typedef uint64_t u64; typedef uint32_t u32; typedef uint16_t u16; typedef uint8_t u8; typedef float f32;
`,
		doubleHeader:    "typedef double f64;\n",
		inline:          "static inline",
		floatSuffix:     "f",
		atomicAdd:       anyWidth("__atomic_fetch_add(%s, %s, __ATOMIC_RELAXED)"),
		atomicExchange:  anyWidth("__atomic_exchange_n(%s, %s, __ATOMIC_RELAXED)"),
		compareExchange: anyWidth("__sync_val_compare_and_swap(%s, %s, %s)"),
	},
}

func anyWidth(format string) map[int]string { return map[int]string{4: format, 8: format} }

// HostHeader declares what the entry point of a host kernel takes: kernel.Value.
const HostHeader = `#include <stdint.h>
typedef struct {
  void *data;
  int64_t len;
  union { double f64; float f32; int64_t i64; int32_t i32; uint16_t u16; uint8_t u8; };
} accel_arg;
`
