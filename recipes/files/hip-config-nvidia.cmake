# HIP on NVIDIA is a set of headers over CUDA. AMD's own file leaves its targets empty; these carry what a
# compile and a link need, so that one CMake project serves both vendors.

include(CMakeFindDependencyMacro)
find_dependency(CUDAToolkit)

get_filename_component(HIP_PACKAGE_PREFIX_DIR "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(HIP_PLATFORM nvidia)
set(HIP_COMPILER nvcc)
set(HIP_RUNTIME cuda)
foreach(_hip_name hip HIP)
  set(${_hip_name}_INCLUDE_DIR "${HIP_PACKAGE_PREFIX_DIR}/include")
  set(${_hip_name}_INCLUDE_DIRS "${HIP_PACKAGE_PREFIX_DIR}/include")
  set(${_hip_name}_LIBRARIES hip::host hip::device)
  set(${_hip_name}_HIPCC_EXECUTABLE "${HIP_PACKAGE_PREFIX_DIR}/bin/hipcc")
  set(${_hip_name}_HIPCONFIG_EXECUTABLE "${HIP_PACKAGE_PREFIX_DIR}/bin/hipconfig")
endforeach()

if(NOT TARGET hip::host)
  add_library(hip::host INTERFACE IMPORTED)
  target_compile_definitions(hip::host INTERFACE __HIP_PLATFORM_NVIDIA__)
  target_include_directories(hip::host INTERFACE "${hip_INCLUDE_DIR}")
  # Only a few functions call the driver, and a program that links it cannot start where there is none.
  target_link_libraries(hip::host INTERFACE CUDA::cudart "-Wl,--push-state,--as-needed,${CUDA_cuda_driver_LIBRARY},--pop-state")
  foreach(_hip_name device amdhip64)
    add_library(hip::${_hip_name} INTERFACE IMPORTED)
    target_link_libraries(hip::${_hip_name} INTERFACE hip::host)
  endforeach()
endif()
