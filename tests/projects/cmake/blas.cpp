#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <iostream>

void launch(float*);

int main(int argc, char**) {
  if (argc > 1) launch(nullptr);
  int blas = 0;
  cublasGetProperty(MAJOR_VERSION, &blas);
  std::cout << "runtime " << CUDART_VERSION / 1000 << '.' << CUDART_VERSION % 1000 / 10 << ", cuBLAS " << blas << ", "
            << cudaGetErrorName(cudaSuccess) << '\n';
  return blas != CUDART_VERSION / 1000;
}
