#include <cutlass/version.h>

#include <cstdio>
#include <cute/layout.hpp>

__global__ void count(int* out) { *out = cute::size(cute::make_shape(4, 8)); }

int main() { std::printf("cutlass %d.%d\n", CUTLASS_MAJOR, CUTLASS_MINOR); }
