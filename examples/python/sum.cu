#include <thrust/device_vector.h>
#include <thrust/reduce.h>

#include "sum.h"

bool has_gpu() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
}

double sum_on_gpu(const std::vector<double>& numbers) {
  const thrust::device_vector<double> on_device(numbers);
  return thrust::reduce(on_device.begin(), on_device.end());
}
