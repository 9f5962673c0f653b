cmake_minimum_required(VERSION 3.25)
project(fortran Fortran CUDA)
find_package(OpenMP REQUIRED COMPONENTS Fortran)

add_executable(app main.f90 launch.cu)
set_target_properties(app PROPERTIES LINKER_LANGUAGE Fortran)
target_link_libraries(app OpenMP::OpenMP_Fortran)
