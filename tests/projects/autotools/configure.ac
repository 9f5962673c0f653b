AC_INIT([app], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
AC_PROG_CXX
LT_INIT([disable-shared])
AC_ARG_VAR([CXX_FOR_BUILD], [C++ compiler for the build machine])
AS_IF([test "$cross_compiling" = no], [: "${CXX_FOR_BUILD=$CXX}"])
AC_PATH_PROG([NVCC], [nvcc])
AC_CHECK_HEADER([cuda_runtime_api.h], [], [AC_MSG_ERROR([CUDA's headers are missing])])
AC_CHECK_LIB([cudart], [cudaMalloc], [], [AC_MSG_ERROR([CUDA's runtime is missing])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
