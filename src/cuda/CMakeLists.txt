# The planner is plain C++, and is in every build. Only the kernels and the calls into CUDA's runtime
# need the toolkit.
set(REAXIS_CUDA AUTO CACHE STRING "Build the CUDA kernels: AUTO (if nvcc works), ON or OFF")
set_property(CACHE REAXIS_CUDA PROPERTY STRINGS AUTO ON OFF)
option(REAXIS_CUDA_EMULATOR "Build the GPU emulator even without REAXIS_TESTS" OFF)

add_library(reaxis_cuda OBJECT
  backend.cpp direct_launcher.cpp epilogue_setup.cpp machine.cpp program.cpp runtime.cpp
  staged_launcher.cpp timing_rig.cpp transfer.cpp
  planner/banks.cpp planner/box.cpp planner/shuffle_pattern.cpp planner/tile_planner.cpp
  planner/units.cpp)
if(REAXIS_TESTS OR REAXIS_CUDA_EMULATOR)
  target_sources(reaxis_cuda PRIVATE emulator/emulator.cpp emulator/memory.cpp)
endif()
reaxis_configure(reaxis_cuda)
reaxis_join_sources(reaxis_cuda)
reaxis_embed(reaxis_cuda)
if(REAXIS_PYTHON)
  target_compile_definitions(reaxis_cuda PRIVATE REAXIS_EXPORT_FOR_PYTHON)
endif()
# It holds every kernel; at higher levels it takes far longer to compile than tests gain.
set_source_files_properties(emulator/emulator.cpp PROPERTIES COMPILE_OPTIONS -O1)

include(find_nvcc.cmake)
if(NOT cuda_is_usable)
  target_sources(reaxis_cuda PRIVATE no_runtime.cpp)
  return()
endif()

enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
  # CMake knows this only from 3.25.2 on, and Debian 12 has 3.25.1.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
endif()

add_library(reaxis_cuda_kernels OBJECT kernels.cu)
reaxis_configure(reaxis_cuda_kernels)
set_target_properties(reaxis_cuda_kernels PROPERTIES
  CUDA_STANDARD 20 CUDA_STANDARD_REQUIRED ON CUDA_EXTENSIONS OFF CUDA_VISIBILITY_PRESET hidden)
target_compile_options(reaxis_cuda_kernels PRIVATE
  --threads=2 -Xptxas=--warn-on-spills,--warn-on-local-memory-usage
  $<$<BOOL:${REAXIS_WERROR}>:--Werror=all-warnings>)

target_sources(reaxis_cuda PRIVATE native_runtime.cpp)
target_include_directories(reaxis_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})

# The static runtime looks for the driver at its first call, so the library loads without one.
reaxis_embed(reaxis_cuda_kernels CUDA::cudart_static)
if(REAXIS_SHARED)
  # PyTorch and others bring runtimes of their own, which must not be mixed with this one.
  target_link_options(reaxis PRIVATE LINKER:--exclude-libs,libcudart_static.a)
else()
  set_property(GLOBAL APPEND PROPERTY REAXIS_FIND_DEPENDENCIES "find_dependency(CUDAToolkit)")
endif()
