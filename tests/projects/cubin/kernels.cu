#include <cub/block/block_reduce.cuh>

extern "C" __global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

extern "C" __global__ void sum(int n, const float* x, unsigned long long* total) {
  using Reduce = cub::BlockReduce<unsigned long long, 256>;
  __shared__ Reduce::TempStorage storage;
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned long long part = Reduce(storage).Sum(i < n ? static_cast<unsigned long long>(x[i]) : 0);
  if (threadIdx.x == 0) atomicAdd(total, part);
}
