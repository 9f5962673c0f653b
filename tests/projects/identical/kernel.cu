static __global__ void scale(float* p) { *p *= 2; }

int main() { scale<<<1, 1>>>(nullptr); }
