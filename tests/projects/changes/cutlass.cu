#include <cutlass/version.h>

int cutlass_major = CUTLASS_MAJOR;
