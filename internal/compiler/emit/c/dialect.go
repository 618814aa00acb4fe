package c

import (
	"github.com/accel/accel/internal/compiler/grid"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/kernel"
)

// dialect is how one kind of C spells things.
type dialect struct {
	onHost       bool // the entry point takes a range of elements or groups, and their arguments as an array
	serial       bool // a phase is a loop, and one task runs many elements or groups
	pointerArray bool // the entry point takes its pointers as an array, and is told which task it is
	mayBeGCC     bool
	target       grid.Target // unless it is serial

	// declaresFirst has a phase declare all its variables before it begins. Clang takes a jump out of a variable's scope
	// through a switch that seems to lead around the next barrier too, and PoCL then has all the items follow the first.
	declaresFirst bool

	header       string
	doubleHeader string    // or "" if it has no doubles
	qualifiers   string    // of a function
	entry        string    // and of the entry point, with $items for those in a group
	spaces       [3]string // of a pointer, by [ssa.Space]
	sharedArray  string
	table        string
	shuffle      string    // the definition of the macro SHUFFLE
	subgroup     int       // the items that it exchanges values among, if every device has it
	readOnly     string    // qualifies a pointer through which alone its elements are reached
	vectors      []string  // by [ssa.Storage], the names of its vector types without their length, or nil if a pack is a struct
	barriers     [2]string // by the [ssa.Space] that one reaches

	wideSuffix  string // of a constant of 64 bits
	floatSuffix string // of a maths function for float32

	// The bodies of the functions that have a device convert 16-bit floats. They take half_bits or x.
	fromHalf, toHalf, toBFloat string

	task, tasks             string
	item, group, globalItem string

	// Formats, which take a pointer and then the operands, and give the old value.
	atomicAdd, atomicExchange map[int]string // by width in bytes
	compareExchange           map[int]string
	floatAtomicAdd            string // or "" for a loop
	wideAtomicsHeader         string
	exchangeHeader            string // defines what atomicExchange calls
}

const wordTypes = `typedef long long i64; typedef int i32; typedef float f32;
typedef unsigned long long u64; typedef unsigned u32; typedef unsigned short u16; typedef unsigned char u8;
`

// cudaGroup lets a launch fold more groups into two dimensions than one can hold.
const cudaGroup = "((i64)blockIdx.y * gridDim.x + blockIdx.x)"

// cudaShuffle keeps to 32 lanes on AMD's cards too, which may have 64.
const cudaShuffle = `#ifdef __HIP__
#define SHUFFLE(x, lane) __shfl(x, lane, 32)
#else
#define SHUFFLE(x, lane) __shfl_sync(0xffffffffu, x, lane)
#endif`

// NVIDIA's compiler has no 16-bit type without its headers, and AMD's takes no PTX.
const (
	cudaFromHalf = `#ifdef __CUDACC_RTC__
  f32 x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"((u16)half_bits));
  return x;
#else
  union { u16 bits; _Float16 x; } both;
  both.bits = half_bits;
  return both.x;
#endif`
	cudaToHalf = `#ifdef __CUDACC_RTC__
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
#else
  union { u16 bits; _Float16 x; } both;
  both.x = x;
  return both.bits;
#endif`
	cudaToBFloat = `#if defined __CUDACC_RTC__ && __CUDA_ARCH__ >= 800
  u16 bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
#else
  union { u32 bits; f32 x; } both;
  both.x = x;
  return (x == x ? both.bits + 0x7fffu + (both.bits >> 16 & 1) : both.bits | 0x400000u) >> 16;
#endif`
)

var dialects = map[kernel.Dialect]*dialect{
	kernel.OpenCLC: {
		target:        grid.Target{SharedMemory: 32 << 10, EndsAtBarrier: true},
		declaresFirst: true,
		header: `#pragma OPENCL FP_CONTRACT OFF
typedef long i64; typedef int i32; typedef float f32;
typedef ulong u64; typedef uint u32; typedef ushort u16; typedef uchar u8;
`,
		doubleHeader:      "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\ntypedef double f64;\n",
		wideAtomicsHeader: "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable",
		qualifiers:        "static inline",
		wideSuffix:        "ul",
		spaces:            [...]string{ssa.Global: "__global ", ssa.Shared: "__local ", ssa.Private: ""},
		sharedArray:       "__local ",
		table:             "__constant",
		shuffle:           "#define SHUFFLE(x, lane) intel_sub_group_shuffle(x, lane)",
		readOnly:          "restrict ",
		vectors: []string{
			ssa.StoredU8: "uchar", ssa.StoredI8: "char", ssa.StoredU16: "ushort", ssa.StoredI16: "short",
			ssa.StoredI32: "uint", ssa.StoredI64: "ulong", ssa.StoredF32: "float", ssa.StoredF64: "double",
		},
		fromHalf:        "  const u16 bits = half_bits;\n  return vload_half(0, (const half *)&bits);",
		toHalf:          "  u16 bits;\n  vstore_half_rte(x, 0, (half *)&bits);\n  return bits;",
		entry:           "__kernel __attribute__((reqd_work_group_size($items, 1, 1))) void",
		item:            "get_local_id(0)",
		group:           "get_group_id(0)",
		globalItem:      "get_global_id(0)",
		barriers:        [...]string{ssa.Global: "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);", ssa.Shared: "barrier(CLK_LOCAL_MEM_FENCE);"},
		atomicAdd:       map[int]string{4: "atomic_add(%s, %s)", 8: "atom_add(%s, %s)"},
		atomicExchange:  map[int]string{4: "atomic_xchg(%s, %s)", 8: "atom_xchg(%s, %s)"},
		compareExchange: map[int]string{4: "atomic_cmpxchg(%s, %s, %s)", 8: "atom_cmpxchg(%s, %s, %s)"},
	},
	kernel.CUDAC: { // the compiler's options turn contraction off
		target: grid.CUDA,
		header: `#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#endif
` + wordTypes,
		doubleHeader:    "typedef double f64;\n",
		qualifiers:      "static __device__ inline",
		wideSuffix:      "ull",
		sharedArray:     "__shared__ ",
		table:           "static __device__ const",
		shuffle:         cudaShuffle,
		subgroup:        32,
		readOnly:        "__restrict__ ",
		fromHalf:        cudaFromHalf,
		toHalf:          cudaToHalf,
		toBFloat:        cudaToBFloat,
		floatSuffix:     "f",
		entry:           `extern "C" __global__ __launch_bounds__($items) void`,
		item:            "threadIdx.x",
		group:           cudaGroup,
		globalItem:      cudaGroup + " * blockDim.x + threadIdx.x",
		barriers:        [...]string{"__syncthreads();", "__syncthreads();"},
		atomicAdd:       map[int]string{4: "atomicAdd((u32 *)%s, %s)", 8: "atomicAdd((u64 *)%s, %s)"},
		atomicExchange:  map[int]string{4: "atomicExch((u32 *)%s, %s)", 8: "atomicExch((u64 *)%s, %s)"},
		compareExchange: map[int]string{4: "atomicCAS((u32 *)%s, %s, %s)", 8: "atomicCAS((u64 *)%s, %s, %s)"},
		floatAtomicAdd:  "atomicAdd(%s, %s)",
	},
	kernel.BANGC: {
		serial: true,
		header: `#include <math.h>
#pragma STDC FP_CONTRACT OFF
` + wordTypes,
		// No public source shows an atomic exchange. Of two tasks that fault at once, either may be reported, or parts of both.
		exchangeHeader: `static __mlu_func__ u32 accel_exchange(volatile u32 *word, u32 value) {
  const u32 old = *word;
  *word = value;
  return old;
}`,
		qualifiers:     "static __mlu_func__",
		table:          "__mlu_const__",
		wideSuffix:     "ull",
		floatSuffix:    "f",
		entry:          `extern "C" __mlu_global__ void`,
		task:           "taskId",
		tasks:          "taskDim",
		atomicExchange: map[int]string{4: "accel_exchange(%s, %s)"},
	},
	kernel.HostC:  standardC(dialect{onHost: true, header: HostHeader}),
	kernel.PlainC: standardC(dialect{pointerArray: true, header: "#include <stdint.h>\n", task: "task", tasks: "tasks"}),
}

// standardC completes a dialect for GCC or Clang.
func standardC(d dialect) *dialect {
	d.header += `#include <math.h>
typedef int64_t i64; typedef int32_t i32; typedef float f32;
typedef uint64_t u64; typedef uint32_t u32; typedef uint16_t u16; typedef uint8_t u8;
`
	d.serial = true
	d.mayBeGCC = true
	d.doubleHeader = "typedef double f64;\n"
	d.qualifiers = "static inline"
	d.table = "static const"
	d.wideSuffix = "ull"
	d.floatSuffix = "f"
	d.atomicAdd = anyWidth("__atomic_fetch_add(%s, %s, __ATOMIC_RELAXED)")
	d.atomicExchange = anyWidth("__atomic_exchange_n(%s, %s, __ATOMIC_RELAXED)")
	d.compareExchange = anyWidth("__sync_val_compare_and_swap(%s, %s, %s)")
	return &d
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
