#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>

#include "sum.h"

NB_MODULE(gpu_sum, module) {
  module.def("has_gpu", &has_gpu);
  module.def("sum", &sum_on_gpu);
}
