// Built-in kernels as one would write them in OpenCL C, with the same checks: an access that is out of range is
// skipped and reported.
#pragma OPENCL FP_CONTRACT OFF

static bool within(long index, long size, long *bad) {
  if ((ulong)index < (ulong)size) return true;
  if (!bad[0]) { bad[0] = 1; bad[1] = index; bad[2] = size; }
  return false;
}

static void report(__global long *fault, const long *bad) {
  if (bad[0] && !atomic_xchg((__global int *)fault, 1)) { fault[1] = bad[1]; fault[2] = bad[2]; }
}

__kernel void add(__global float *out, __global const float *a, __global const float *b, long count) {
  const long i = get_global_id(0);
  if (i < count) out[i] = a[i] + b[i];
}

__kernel void lookup(__global int *out, __global const int *index, __global const int *table, long count, long size, __global long *fault) {
  const long i = get_global_id(0);
  long bad[3] = {0};
  if (i < count) out[i] = within(index[i], size, bad) ? table[index[i]] : 0;
  report(fault, bad);
}

// Each of 64 items sums a row with a stride, and the group adds those in a tree.
__kernel void rows(__global float *out, __global const float *x, long results, long size, long length, __global long *fault) {
  __local float partial[64];
  const long row = get_group_id(0);
  const int item = get_local_id(0);
  long bad[3] = {0};
  float total = 0;
  for (long k = item; k < length; k += 64) total += within(row * length + k, size, bad) ? x[row * length + k] : 0;
  partial[item] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int reach = 32; reach > 0; reach /= 2) {
    if (item < reach) partial[item] += partial[item + reach];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (item == 0 && within(row, results, bad)) out[row] = partial[0];
  report(fault, bad);
}
