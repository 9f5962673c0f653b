// Calls into every component, in ways that need no GPU.
#include <cublas_v2.h>
#include <cufft.h>
#include <cupti.h>
#include <curand_kernel.h>
#include <cusolverDn.h>
#include <cusparse.h>
#include <nccl.h>
#include <nvJitLink.h>
#include <nvrtc.h>
#include <nvtx3/nvToolsExt.h>
#include <thrust/pair.h>

#include <cstdio>

__global__ void draw(curandState* state, float* out) { *out = curand_uniform(state); }

int main() {
  nvtxMarkA("start");
  int version;
  unsigned major, minor;
  if (cublasGetProperty(MAJOR_VERSION, &version) || cufftGetVersion(&version) || curandGetVersion(&version) ||
      cusolverGetProperty(MAJOR_VERSION, &version) || cusparseGetProperty(MAJOR_VERSION, &version) ||
      nvJitLinkVersion(&major, &minor) || ncclGetVersion(&version))
    return 1;
  // Newer releases answer this only where there is a driver.
  cuptiGetVersion(&major);
  std::printf("nccl %d\n", version);

  nvrtcProgram program;
  if (nvrtcCreateProgram(&program, "__global__ void k() {}", "k.cu", 0, nullptr, nullptr) ||
      nvrtcCompileProgram(program, 0, nullptr))
    return 2;
  std::puts("nvrtc compiled");
}
