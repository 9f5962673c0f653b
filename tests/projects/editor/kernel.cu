#include <cuda/std/array>
#include <vector>

__global__ void sum(cuda::std::array<float, FROM_CMAKE> values, float* total) {
  __syncthreads();
  atomicAdd(total, sqrtf(values[threadIdx.x]));
}

void launch(const std::vector<float>& values, float* total) {
  sum<<<1, FROM_CMAKE>>>({values[0], values[1]}, total);
  cudaDeviceSynchronize();
}
