# A project written against version 0.1, and never edited. The .txt files are what it printed then.
cmake_minimum_required(VERSION 3.21)
project(written_for_0_1 LANGUAGES C CXX)
find_package(reaxis 0.1 REQUIRED)

add_executable(in_c in_c.c)
set_target_properties(in_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(in_c PRIVATE reaxis::reaxis)

add_executable(in_cpp in_cpp.cpp)
target_link_libraries(in_cpp PRIVATE reaxis::reaxis)
