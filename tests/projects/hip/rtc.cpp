#include <hip/hiprtc.h>

#include <cstdio>

int main() {
  hiprtcProgram program;
  const char* options[] = {"--offload-arch=gfx90a"};
  if (hiprtcCreateProgram(&program, "__global__ void k(float* x) { *x = sinf(*x); }", "k.hip", 0, nullptr, nullptr) ||
      hiprtcCompileProgram(program, 1, options))
    return 1;
  std::puts("hiprtc compiled");
}
