# With CMake 4.1's policies, FindPython starts the interpreter through the emulator.
cmake_minimum_required(VERSION 4.1)
project(where CXX)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
python_add_library(where MODULE where.cpp WITH_SOABI)
target_include_directories(where PRIVATE include)
install(TARGETS where DESTINATION .)
