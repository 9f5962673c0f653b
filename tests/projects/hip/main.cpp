#include <hip/hip_runtime.h>

#include <cstdio>

__device__ int twice(int x);
__global__ void kernel(int* x) { *x = twice(*x); }

int main() {
  int version = 0;
  if (hipRuntimeGetVersion(&version) != hipSuccess) return 1;
  std::printf("runtime %d.%d\n", version / 10000000, version / 100000 % 100);
}
