#include <cstdio>

__global__ void nothing() {}

int main() {
  nothing<<<1, 1>>>();
  std::printf("runtime %d.%d\n", __CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__);
}
