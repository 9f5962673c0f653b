// Multiplies two half-precision matrices on Hopper's tensor cores and checks every element.
#include <cstdio>
#include <cstdlib>

// CuTe's tensor.hpp must come before the rest.
#include <cute/tensor.hpp>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/gemm_universal.hpp>
#include <cutlass/version.h>

using Half = cutlass::half_t;
using Rows = cutlass::layout::RowMajor;
using Columns = cutlass::layout::ColumnMajor;
using Tile = cute::Shape<cute::_64, cute::_64, cute::_64>;
using Cluster = cute::Shape<cute::_1, cute::_1, cute::_1>;

using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster, cutlass::epilogue::collective::EpilogueTileAuto,
    float, float, float, Rows, 4, float, Rows, 4, cutlass::epilogue::NoSmemWarpSpecialized>::CollectiveOp;
using Mainloop = cutlass::gemm::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Half, Rows, 8, Half, Columns, 8, float, Tile, Cluster,
    cutlass::gemm::collective::StageCount<4>, cutlass::gemm::KernelTmaWarpSpecialized>::CollectiveOp;
using Kernel = cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int>, Mainloop, Epilogue>;
using Gemm = cutlass::gemm::device::GemmUniversalAdapter<Kernel>;

static void require(bool ok, const char* step) {
  if (ok) return;
  std::fprintf(stderr, "%s failed: %s\n", step, cudaGetErrorString(cudaGetLastError()));
  std::exit(1);
}

template <typename T>
static T* allocate(int count) {
  T* memory;
  require(cudaMallocManaged(&memory, count * sizeof(T)) == cudaSuccess, "allocating");
  return memory;
}

int main() {
  std::printf("built with CUTLASS %d.%d\n", CUTLASS_MAJOR, CUTLASS_MINOR);
  cudaDeviceProp device;
  if (cudaGetDeviceProperties(&device, 0) != cudaSuccess || device.major != 9) {
    std::printf("no Hopper GPU to run the kernel on\n");
    return 0;
  }

  // Small integers, so that the products are exact.
  const int n = 256;
  Half *a = allocate<Half>(n * n), *b = allocate<Half>(n * n);
  float* d = allocate<float>(n * n);
  for (int i = 0; i < n * n; ++i) a[i] = Half(i % 7 - 3), b[i] = Half(i % 5 - 2);

  const auto stride = cute::make_stride(int64_t{n}, cute::_1{}, int64_t{0});
  const Gemm::Arguments arguments{
      cutlass::gemm::GemmUniversalMode::kGemm, {n, n, n}, {a, stride, b, stride}, {{1.0f, 0.0f}, d, stride, d, stride}};
  require(Gemm{}(arguments) == cutlass::Status::kSuccess, "launching");
  require(cudaDeviceSynchronize() == cudaSuccess, "running");

  int wrong = 0;
  for (int row = 0; row < n; ++row) {
    for (int column = 0; column < n; ++column) {
      float expected = 0;
      for (int k = 0; k < n; ++k) expected += float(a[row * n + k]) * float(b[column * n + k]);
      wrong += d[row * n + column] != expected;
    }
  }
  std::printf("%s: %d of %d results are right\n", device.name, n * n - wrong, n * n);
  return wrong != 0;
}
