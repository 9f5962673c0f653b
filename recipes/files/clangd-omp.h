// gcc's omp.h gives an attribute an argument that clang does not take.
#define __malloc__(...) __malloc__
#include_next <omp.h>
#undef __malloc__
