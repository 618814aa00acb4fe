// CLBlast's products of square matrices of ones, on the first device.
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>

static cl_command_queue queue;
static cl_mem a, b, c;
static size_t n;

int prepare(size_t side) {
  cl_platform_id platform;
  cl_device_id device;
  const float one = 1;
  if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 1;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueue(context, device, 0, NULL);
  n = side;
  cl_mem *const buffers[] = {&a, &b, &c};
  for (int i = 0; i < 3; i++) {
    *buffers[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, n * n * sizeof one, NULL, NULL);
    if (clEnqueueFillBuffer(queue, *buffers[i], &one, sizeof one, 0, n * n * sizeof one, 0, NULL, NULL)) return 1;
  }
  return clFinish(queue);
}

static CLBlastTranspose transposed(int is) { return is ? CLBlastTransposeYes : CLBlastTransposeNo; }

int product(int left, int right) {
  return CLBlastSgemm(CLBlastLayoutRowMajor, transposed(left), transposed(right), n, n, n, 1, a, 0, n, b, 0, n, 0, c, 0, n, &queue, NULL) || clFinish(queue);
}

int matvec(int left) {
  return CLBlastSgemv(CLBlastLayoutRowMajor, transposed(left), n, n, 1, a, 0, n, b, 0, 1, 0, c, 0, 1, &queue, NULL) || clFinish(queue);
}
