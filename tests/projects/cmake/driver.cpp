#include <cuda.h>

#include <cstdio>

int main() {
  int version = 0;
  cuDriverGetVersion(&version);
  std::printf("driver %d\n", version);
}
