constexpr int archs[] = {__CUDA_ARCH_LIST__};
int nvcc = __CUDACC_VER_MAJOR__, sm = archs[0];
