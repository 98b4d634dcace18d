cmake_minimum_required(VERSION 3.21)
# A static reaxis needs the C++ linker.
project(acl_example LANGUAGES C CXX)

find_package(reaxis REQUIRED COMPONENTS acl)

add_executable(permute permute.c)
target_link_libraries(permute PRIVATE reaxis::acl)
