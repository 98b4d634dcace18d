cmake_minimum_required(VERSION 3.21)
project(channels_last LANGUAGES CXX)

# Either an installed reaxis, or with -DREAXIS_SOURCE=<checkout> one built along with this project.
if(REAXIS_SOURCE)
  add_subdirectory(${REAXIS_SOURCE} reaxis)
else()
  find_package(reaxis REQUIRED)
endif()

add_executable(channels_last channels_last.cpp)
target_link_libraries(channels_last PRIVATE reaxis::reaxis)
