cmake_minimum_required(VERSION 3.25)
project(toolkit CXX CUDA)
find_package(CUDAToolkit REQUIRED)

add_executable(libraries libraries.cu)
target_link_libraries(libraries CUDA::nppc CUDA::nvjpeg CUDA::cuFile CUDA::nvfatbin CUDA::nvptxcompiler_static)

# It starts only where there is a driver.
add_executable(nvml nvml.cpp)
target_link_libraries(nvml CUDA::nvml)
