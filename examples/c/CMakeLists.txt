# Against an installed reaxis: cmake -S examples/c -B build-c -DCMAKE_PREFIX_PATH=<prefix>
cmake_minimum_required(VERSION 3.21)
# CXX, because a static reaxis needs the C++ runtime when it is linked.
project(reaxis_c_examples LANGUAGES C CXX)
find_package(reaxis REQUIRED)
enable_testing()

add_executable(normalize_image normalize_image.c)
set_target_properties(normalize_image PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(normalize_image PRIVATE reaxis::reaxis)
add_test(NAME normalize_image COMMAND normalize_image)

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  add_executable(accumulate accumulate.f90)
  target_link_libraries(accumulate PRIVATE reaxis::reaxis)
  add_test(NAME accumulate COMMAND accumulate)
endif()
