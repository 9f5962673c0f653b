__global__ void increment(float* p) { *p += 1; }

void launch(float* p) { increment<<<1, 1>>>(p); }
