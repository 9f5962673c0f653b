// Runs the kernels of kernels.cu from the cubin that its argument names, and checks their results.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

static void check(CUresult status) {
  if (status == CUDA_SUCCESS) return;
  std::fprintf(stderr, "CUDA failed with error %d\n", status);
  std::exit(1);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  CUcontext context;
  CUmodule module;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxSetCurrent(context));
  check(cuModuleLoad(&module, argv[1]));

  int n = 1 << 20;
  float a = 2;
  unsigned long long total = 0;
  const size_t bytes = n * sizeof(float);
  std::vector<float> x(n), y(n, 1.0f);
  for (int i = 0; i < n; ++i) x[i] = static_cast<float>(i);
  auto upload = [](const void* data, size_t size) {
    CUdeviceptr copy;
    check(cuMemAlloc(&copy, size));
    check(cuMemcpyHtoD(copy, data, size));
    return copy;
  };
  auto launch = [&](const char* name, std::vector<void*> arguments) {
    CUfunction kernel;
    check(cuModuleGetFunction(&kernel, module, name));
    check(cuLaunchKernel(kernel, n / 256, 1, 1, 256, 1, 1, 0, nullptr, arguments.data(), nullptr));
  };
  CUdeviceptr device_x = upload(x.data(), bytes), device_y = upload(y.data(), bytes);
  CUdeviceptr device_total = upload(&total, sizeof total);
  launch("saxpy", {&n, &a, &device_x, &device_y});
  launch("sum", {&n, &device_y, &device_total});
  check(cuMemcpyDtoH(y.data(), device_y, bytes));
  check(cuMemcpyDtoH(&total, device_total, sizeof total));

  int wrong = 0;
  for (int i = 0; i < n; ++i) wrong += y[i] != 2.0f * x[i] + 1.0f;
  // The first n odd numbers add up to n squared.
  const bool sum_is_right = total == 1ULL * n * n;
  std::printf("%d of %d results are right, and the sum is %s\n", n - wrong, n, sum_is_right ? "right" : "wrong");
  return wrong != 0 || !sum_is_right;
}
