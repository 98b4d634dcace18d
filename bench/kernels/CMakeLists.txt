find_package(benchmark REQUIRED)
add_executable(bench_kernels kernels_bench.cpp)
reaxis_configure(bench_kernels)
target_link_libraries(bench_kernels PRIVATE reaxis benchmark::benchmark)
