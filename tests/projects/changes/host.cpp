#include <cstdio>

extern int nvcc, sm, runtime, cutlass_major;

int main() {
  std::printf("gcc %d mine %d nvcc %d sm %d runtime %d cutlass %d\n", __GNUC__, MINE, nvcc, sm, runtime, cutlass_major);
}
