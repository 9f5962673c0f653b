// One source for both vendors: squares numbers on the GPU and checks every one.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void square(long* out) {
  long i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = i * i;
}

static void check(hipError_t status) {
  if (status == hipSuccess) return;
  std::fprintf(stderr, "HIP failed: %s\n", hipGetErrorString(status));
  std::exit(1);
}

int main() {
#ifdef __HIP_PLATFORM_AMD__
  std::printf("built with HIP %d.%d for AMD\n", HIP_VERSION_MAJOR, HIP_VERSION_MINOR);
#else
  std::printf("built with HIP %d.%d for NVIDIA\n", HIP_VERSION_MAJOR, HIP_VERSION_MINOR);
#endif
  hipDeviceProp_t device;
  if (hipError_t status = hipGetDeviceProperties(&device, 0)) {
    std::printf("no GPU to run the kernel on (%s)\n", hipGetErrorName(status));
    return 0;
  }

  const long n = 1 << 16;
  std::vector<long> squares(n);
  long* on_device;
  check(hipMalloc(&on_device, n * sizeof(long)));
  square<<<n / 256, 256>>>(on_device);
  check(hipGetLastError());
  check(hipMemcpy(squares.data(), on_device, n * sizeof(long), hipMemcpyDeviceToHost));

  long wrong = 0;
  for (long i = 0; i < n; ++i) wrong += squares[i] != i * i;
  std::printf("%s: %ld of %ld results are right\n", device.name, n - wrong, n);
  return wrong != 0;
}
