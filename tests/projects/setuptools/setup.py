import os

from setuptools import Extension, setup

# With an absolute path, as PyTorch's builder uses, __FILE__ would name the builder's folder.
where = Extension("where", ["where.cpp"], include_dirs=[os.path.abspath("include")], extra_compile_args=["-g"])
setup(name="where", version="1", packages=[], ext_modules=[where])
