// Calls into each library that the project has, in a way that needs no GPU.
#include <iostream>

#ifdef HAS_cublas
#include <cublas_v2.h>
#endif
#ifdef HAS_cufft
#include <cufft.h>
#endif
#ifdef HAS_curand
#include <curand.h>
#endif
#ifdef HAS_cusolver
#include <cusolver_common.h>
#endif
#ifdef HAS_cusparse
#include <cusparse.h>
#endif
#ifdef HAS_nvrtc
#include <nvrtc.h>
#endif
#ifdef HAS_nppc
#include <nppcore.h>
#endif
#ifdef HAS_nvjpeg
#include <nvjpeg.h>
#endif
#ifdef HAS_nvJitLink
#include <nvJitLink.h>
#endif
#ifdef HAS_cudnn
#include <cudnn.h>
#endif

void print_versions() {
  [[maybe_unused]] int major = 0, minor = 0;
#ifdef HAS_cublas
  cublasGetProperty(MAJOR_VERSION, &major);
  std::cout << "cublas " << major << '\n';
#endif
#ifdef HAS_cufft
  cufftGetProperty(MAJOR_VERSION, &major);
  std::cout << "cufft " << major << '\n';
#endif
#ifdef HAS_curand
  curandGetProperty(MAJOR_VERSION, &major);
  std::cout << "curand " << major << '\n';
#endif
#ifdef HAS_cusolver
  cusolverGetProperty(MAJOR_VERSION, &major);
  std::cout << "cusolver " << major << '\n';
#endif
#ifdef HAS_cusparse
  cusparseGetProperty(MAJOR_VERSION, &major);
  std::cout << "cusparse " << major << '\n';
#endif
#ifdef HAS_nvrtc
  nvrtcVersion(&major, &minor);
  std::cout << "nvrtc " << major << '\n';
#endif
#ifdef HAS_nppc
  major = nppGetLibVersion()->major;
  std::cout << "nppc " << major << '\n';
#endif
#ifdef HAS_nvjpeg
  nvjpegGetProperty(MAJOR_VERSION, &major);
  std::cout << "nvjpeg " << major << '\n';
#endif
#ifdef HAS_nvJitLink
  std::cout << "nvJitLink refuses no handle with " << nvJitLinkDestroy(nullptr) << '\n';
#endif
#ifdef HAS_cudnn
  major = cudnnGetVersion() / 10000;
  std::cout << "cudnn " << major << '\n';
#endif
}
