if(NOT TARGET reaxis_acl)
  return()
endif()

find_package(benchmark REQUIRED)
add_executable(bench_acl permute_overhead.cpp)
reaxis_configure(bench_acl)
target_link_libraries(bench_acl PRIVATE reaxis::acl reaxis::reaxis benchmark::benchmark_main)
