#include <cuda_runtime_api.h>

int runtime = CUDART_VERSION / 1000;
