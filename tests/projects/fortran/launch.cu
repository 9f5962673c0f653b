__global__ void kernel() {}

extern "C" void launch_() { kernel<<<1, 1>>>(); }
