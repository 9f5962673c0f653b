#include <cmath>
#include <cstdio>

__global__ void roots(double* out) { out[threadIdx.x] = std::sqrt(double(threadIdx.x * threadIdx.x)); }

int main() {
  std::printf("built by clang %d\n", __clang_major__);
  double* out;
  if (cudaMallocManaged(&out, 256 * sizeof(double)) != cudaSuccess) return std::puts("no GPU") < 0;
  roots<<<1, 256>>>(out);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  int right = 0;
  for (int i = 0; i < 256; ++i) right += out[i] == i;
  std::printf("%d of 256 results are right\n", right);
  return right != 256;
}
