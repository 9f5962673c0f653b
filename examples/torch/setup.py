from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    py_modules=[],
    ext_modules=[CUDAExtension("torch_saxpy", ["module.cpp", "saxpy.cu"])],
    cmdclass={"build_ext": BuildExtension},
)
