#include <torch/csrc/utils/pybind.h>

at::Tensor saxpy(double a, const at::Tensor& x, const at::Tensor& y);

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("saxpy", &saxpy, "a * x + y"); }
