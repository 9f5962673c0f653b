#include <ATen/core/Tensor.h>
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>

__global__ void add_scaled(int64_t count, float a, const float* x, float* y) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) y[i] += a * x[i];
}

at::Tensor saxpy(double a, const at::Tensor& x, const at::Tensor& y) {
  TORCH_CHECK(x.is_cuda() && x.device() == y.device(), "x and y must be on one GPU");
  TORCH_CHECK(x.sizes() == y.sizes(), "x and y must have the same shape");
  const c10::cuda::CUDAGuard on_device(x.device());
  const at::Tensor input = x.contiguous();
  at::Tensor result = y.clone(at::MemoryFormat::Contiguous);
  const int64_t count = result.numel(), threads = 256;
  if (count == 0) return result;
  add_scaled<<<(count + threads - 1) / threads, threads, 0, at::cuda::getCurrentCUDAStream()>>>(
      count, a, input.const_data_ptr<float>(), result.mutable_data_ptr<float>());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return result;
}
