__global__ void fill(int *out) { *out = 1; }

extern "C" int runtime_version(int launches) {
    if (launches) fill<<<1, 1>>>(nullptr);
    return CUDART_VERSION;
}
