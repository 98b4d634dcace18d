# Sets cuda_is_usable from REAXIS_CUDA and from what nvcc can do, without enabling the language: once
# that is tried, a failure ends the configuration.

set(cuda_is_usable FALSE)
string(TOUPPER "${REAXIS_CUDA}" cuda_wanted)
if(NOT cuda_wanted)
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Machine code for Ampere and Hopper, and PTX for later GPUs.
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
endif()

if(CMAKE_VERSION VERSION_LESS 3.25)
  set(obstacle "the kernels need CMake 3.25 or later")
else()
  if(NOT CMAKE_CUDA_COMPILER AND DEFINED ENV{CUDACXX})
    set(CMAKE_CUDA_COMPILER $ENV{CUDACXX})
  elseif(NOT CMAKE_CUDA_COMPILER)
    find_program(REAXIS_NVCC nvcc HINTS ENV CUDA_PATH ENV CUDA_HOME PATHS /usr/local/cuda
      PATH_SUFFIXES bin)
    set(CMAKE_CUDA_COMPILER ${REAXIS_NVCC})
  endif()
  # Host code from nvcc is linked with the rest, so it takes the same compiler.
  if(NOT CMAKE_CUDA_HOST_COMPILER AND NOT DEFINED ENV{CUDAHOSTCXX})
    set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
  elseif(NOT CMAKE_CUDA_HOST_COMPILER)
    set(CMAKE_CUDA_HOST_COMPILER $ENV{CUDAHOSTCXX})
  endif()

  set(probe ${CMAKE_CURRENT_BINARY_DIR}/probe)
  if(NOT CMAKE_CUDA_COMPILER)
    set(obstacle "nvcc was not found")
  elseif(CMAKE_CROSSCOMPILING AND cuda_wanted STREQUAL "AUTO")
    set(obstacle "a cross-compilation needs REAXIS_CUDA=ON")
  elseif(NOT REAXIS_WORKING_NVCC STREQUAL CMAKE_CUDA_COMPILER)
    file(WRITE ${probe}.cu [[
      #include <cuda_fp16.h>
      #include <complex>
      #include <memory>
      static_assert(CUDART_VERSION >= 12010, "kernel parameters over 4 KiB need CUDA 12.1");
      __global__ void probe() {}
      int main() { probe<<<1, 1>>>(); }
    ]])
    execute_process(
      COMMAND ${CMAKE_CUDA_COMPILER} -ccbin ${CMAKE_CUDA_HOST_COMPILER} -std=c++20 -arch=sm_80
        ${probe}.cu -o ${probe}
      RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
    if(status EQUAL 0)
      set(REAXIS_WORKING_NVCC ${CMAKE_CUDA_COMPILER} CACHE INTERNAL "")
    else()
      string(SUBSTRING "${output}" 0 600 output)
      set(obstacle "${CMAKE_CUDA_COMPILER} cannot build a C++20 kernel (${status}): ${output}")
    endif()
  endif()
endif()

if(NOT DEFINED obstacle)
  set(cuda_is_usable TRUE)
elseif(cuda_wanted STREQUAL "AUTO")
  message(STATUS "reaxis: building without CUDA: ${obstacle}")
else()
  message(FATAL_ERROR "REAXIS_CUDA is ${REAXIS_CUDA}, but ${obstacle}")
endif()
