// The calls that accel makes for a warm launch, from C, on the first device.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

static cl_command_queue queue;
static cl_kernel kernel;

int prepare(const char *source, const char *entry) {
  cl_platform_id platform;
  cl_device_id device;
  cl_int zero = 0;
  if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 1;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  if (clBuildProgram(program, 1, &device, "", NULL, NULL)) return 1;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zero, &zero, NULL);
  queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
  kernel = clCreateKernel(program, entry, NULL);
  return clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
}

int launch(int launches, size_t items) {
  const cl_long words[] = {1, 0, 0, 3, 1};
  for (int i = 1; i <= launches; i++) {
    if (clSetKernelArg(kernel, 1, sizeof words, words) || clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL)) return 1;
    if (i % 32 == 0) clFlush(queue);
  }
  return clFinish(queue);
}
