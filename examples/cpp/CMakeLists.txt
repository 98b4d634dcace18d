cmake_minimum_required(VERSION 3.21)
project(reaxis_examples LANGUAGES CXX)

# Either an installed reaxis, or with -DREAXIS_SOURCE=<checkout> one built along with this project.
if(REAXIS_SOURCE)
  add_subdirectory(${REAXIS_SOURCE} reaxis)
else()
  find_package(reaxis REQUIRED)
endif()

foreach(example channels_last shard_qkv)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE reaxis::reaxis)
endforeach()
