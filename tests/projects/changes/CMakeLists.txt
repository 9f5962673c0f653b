cmake_minimum_required(VERSION 3.24)
project(changes CXX CUDA)
find_package(CUDAToolkit REQUIRED)

add_executable(app host.cpp kernel.cu cutlass.cu)
set_source_files_properties(host.cpp PROPERTIES COMPILE_DEFINITIONS MINE=${MINE})

add_library(runtime OBJECT runtime.cpp)
target_link_libraries(runtime PUBLIC CUDA::cudart_static)
target_link_libraries(app PRIVATE runtime)

if(TARGET CUDA::cublas)
  add_executable(blas blas.cpp)
  target_link_libraries(blas PRIVATE CUDA::cublas)
endif()
