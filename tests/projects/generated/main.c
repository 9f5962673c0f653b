#include <cuda_runtime_api.h>
#include <stdio.h>

#include "answer.h"

int runtime_version(int launches);

int main(int argc, char **argv) {
    printf("answer %d, runtime %d, %s\n", ANSWER, runtime_version(argc > 1), cudaGetErrorName(cudaSuccess));
    return 0;
}
