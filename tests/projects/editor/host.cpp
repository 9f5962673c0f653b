#include <omp.h>
#include <string>

std::string threads() { return std::to_string(omp_get_max_threads() * FROM_CMAKE); }
