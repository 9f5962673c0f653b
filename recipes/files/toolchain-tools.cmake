# Applies what the environment's tools ask of CMake.

# Nothing of the host's is found. What you add to CMAKE_PREFIX_PATH still is.
set(CMAKE_FIND_USE_PACKAGE_REGISTRY OFF)
set(CMAKE_SYSTEM_IGNORE_PREFIX_PATH / /usr /usr/local /usr/pkg /usr/X11R6 /usr/local/cuda /opt /opt/local /opt/rocm)
set(CMAKE_SYSTEM_IGNORE_PATH "")
foreach(_cutool_prefix "" /usr /usr/local)
  foreach(_cutool_folder bin sbin include include/X11 lib lib64 lib/X11 lib/${CMAKE_HOST_SYSTEM_PROCESSOR}-linux-gnu)
    list(APPEND CMAKE_SYSTEM_IGNORE_PATH "${_cutool_prefix}/${_cutool_folder}")
  endforeach()
endforeach()

# The linker's wrapper searches these folders, and gives a native program the run path that it needs. So CMake
# adds none, but must link again when they change.
string(REPLACE ":" ";" _cutool_libraries "$ENV{CUTOOL_RUN_PATH}")
list(APPEND CMAKE_PLATFORM_IMPLICIT_LINK_DIRECTORIES ${_cutool_libraries})
if(DEFINED ENV{CUDA_HOME})
  list(APPEND CMAKE_PLATFORM_IMPLICIT_LINK_DIRECTORIES "$ENV{CUDA_HOME}/lib64")
endif()
if(CMAKE_SYSTEM_NAME AND NOT CMAKE_SYSTEM_PROCESSOR STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
  # A cross program gets glibc from its own machine.
  string(REGEX MATCHALL "[^:]+/sysroot/usr" _cutool_sysroots "$ENV{CMAKE_PREFIX_PATH}")
  list(TRANSFORM _cutool_sysroots APPEND /lib)
  list(APPEND CMAKE_PLATFORM_IMPLICIT_LINK_DIRECTORIES ${_cutool_sysroots})
endif()
string(SHA1 _cutool_hash "${_cutool_libraries}")
add_link_options("$<HOST_LINK:-L/cutool/libraries-${_cutool_hash}>")

# A source build's programs must find their libraries wherever the environment ends up.
if(DEFINED ENV{CUTOOL_BUILD_JOBS} AND NOT CMAKE_CROSSCOMPILING)
  list(TRANSFORM _cutool_libraries REPLACE "^.*/[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]+/" "$ORIGIN/../../")
  set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib" ${_cutool_libraries})
endif()

# The tools' own lines. Each path in them leads to the tool's folder, which other tools do not move.
_cutool_describe(_cutool_description "${CUTOOL_ENV}" "$ENV{CUTOOL_STABLE_ENV}")
string(JSON _cutool_lines GET "${_cutool_description}" cmake)
string(REGEX MATCHALL "{CUTOOL_ENV}/[A-Za-z0-9_.+-]+" _cutool_paths "${_cutool_lines}")
get_filename_component(_cutool_store "${CUTOOL_ENV}" DIRECTORY)
foreach(_cutool_path IN LISTS _cutool_paths)
  get_filename_component(_cutool_top "${_cutool_path}" NAME)
  string(JSON _cutool_name ERROR_VARIABLE _cutool_absent GET "${_cutool_description}" tops "${_cutool_top}")
  if(NOT _cutool_absent)
    string(REGEX REPLACE "{CUTOOL_ENV}/${_cutool_top}([/\" )])" "{_cutool_store}/${_cutool_name}/${_cutool_top}\\1"
      _cutool_lines "${_cutool_lines}")
  endif()
endforeach()
get_property(_cutool_before DIRECTORY PROPERTY CACHE_VARIABLES)
cmake_language(EVAL CODE "${_cutool_lines}")

# The cache entries that they have made follow the lock, unless the user changes them.
get_property(_cutool_entries DIRECTORY PROPERTY CACHE_VARIABLES)
list(REMOVE_ITEM _cutool_entries ${_cutool_before} "")
foreach(_cutool_entry IN LISTS _cutool_entries)
  set(CUTOOL_GAVE_${_cutool_entry} "$CACHE{${_cutool_entry}}" CACHE INTERNAL "")
endforeach()
