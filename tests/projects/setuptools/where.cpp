#include <Python.h>
#include <where.h>

#include <filesystem>
#include <thread>

PyMODINIT_FUNC PyInit_where() {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "where"};
  std::filesystem::path header;
  std::thread([&] { header = where(); }).join();
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddStringConstant(module, "header", header.lexically_normal().c_str());
  return module;
}
