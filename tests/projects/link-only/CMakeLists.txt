cmake_minimum_required(VERSION 3.25)
project(link_only CXX)
find_package(CUDAToolkit REQUIRED)

# Whichever of these the manifest has.
foreach(library cublas cufft curand cusolver cusparse nvrtc nppc nvjpeg nvJitLink)
  if(TARGET CUDA::${library})
    list(APPEND libraries CUDA::${library})
    add_compile_definitions(HAS_${library})
  endif()
endforeach()
if(DEFINED ENV{CUDNN_ROOT})
  find_library(cudnn cudnn REQUIRED)
  list(APPEND libraries "${cudnn}")
  add_compile_definitions(HAS_cudnn)
endif()

add_executable(direct main.cpp versions.cpp)
target_link_libraries(direct PRIVATE ${libraries})

add_library(versions SHARED versions.cpp)
target_link_libraries(versions PRIVATE ${libraries})
add_executable(indirect main.cpp)
target_link_libraries(indirect PRIVATE versions)
