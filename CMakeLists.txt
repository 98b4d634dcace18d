cmake_minimum_required(VERSION 3.21)
project(reaxis VERSION 0.2.0 LANGUAGES CXX
  DESCRIPTION "Permutes tensor axes and converts memory layouts, bit for bit")

option(REAXIS_SHARED "Build shared libraries rather than static ones" ON)
option(REAXIS_TESTS "Build the tests (needs GoogleTest)" OFF)
option(REAXIS_BENCHMARKS "Build the C++ benchmarks (needs Google Benchmark)" OFF)
option(REAXIS_PYTHON "Build the Python modules" OFF)
option(REAXIS_WERROR "Treat warnings as errors" OFF)
# Tools that read the compile commands need one for each source.
include(CMakeDependentOption)
cmake_dependent_option(REAXIS_UNITY "Compile each folder's sources as one, for a quicker clean build"
  ON "NOT CMAKE_EXPORT_COMPILE_COMMANDS" OFF)
set(REAXIS_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/targets.cmake)

add_subdirectory(src)
if(REAXIS_PYTHON)
  add_subdirectory(python)
endif()
if(REAXIS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(REAXIS_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()
