# Sources are compiled once, into object libraries. The shared library exports only the public
# interface, so the tests link the same objects as reaxis_internal.

set(sources)
foreach(folder core runtime plan cpu layout ops contract ascend/scenes ascend/simulator ascend/tiling
    pipeline files inplace capi)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(APPEND sources ${found})
endforeach()
# Those in a folder named kernels are compiled once per instruction set.
set(kernel_pattern "/kernels/[^/]*$")
set(kernel_sources ${sources})
list(FILTER kernel_sources INCLUDE REGEX ${kernel_pattern})
list(FILTER sources EXCLUDE REGEX ${kernel_pattern})

add_library(reaxis_objects OBJECT ${sources})
reaxis_configure(reaxis_objects)
reaxis_join_sources(reaxis_objects)
target_compile_options(reaxis_objects PRIVATE -fno-semantic-interposition)
set_source_files_properties(core/version.cpp PROPERTIES
  COMPILE_DEFINITIONS REAXIS_VERSION="${PROJECT_VERSION}")

add_library(reaxis ${REAXIS_LIBRARY_TYPE})
add_library(reaxis_internal STATIC EXCLUDE_FROM_ALL)
target_include_directories(reaxis_internal PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

# Puts an object library into both libraries. Further arguments are libraries that it needs.
function(reaxis_embed objects)
  foreach(library reaxis reaxis_internal)
    target_sources(${library} PRIVATE $<TARGET_OBJECTS:${objects}>)
    target_link_libraries(${library} PRIVATE ${ARGN})
  endforeach()
endfunction()

# Compiles kernels for one instruction set, into the object library reaxis_<isa>.
function(reaxis_add_isa isa)
  cmake_parse_arguments(PARSE_ARGV 1 isa "" "" "SOURCES;OPTIONS")
  add_library(reaxis_${isa} OBJECT ${isa_SOURCES})
  reaxis_configure(reaxis_${isa})
  reaxis_join_sources(reaxis_${isa})
  target_compile_definitions(reaxis_${isa} PRIVATE
    REAXIS_ISA=${isa} $<$<BOOL:${REAXIS_TESTS}>:REAXIS_CHECKED>)
  target_compile_options(reaxis_${isa} PRIVATE ${isa_OPTIONS})
  # Unrolled kernels take minutes to instrument in full. The baseline's stand for the others.
  if(REAXIS_SANITIZE MATCHES address AND NOT isa STREQUAL baseline)
    target_compile_options(reaxis_${isa} PRIVATE -fno-sanitize=undefined
      -fno-sanitize-address-use-after-scope $<$<CXX_COMPILER_ID:GNU>:--param=asan-stack=0>)
  endif()
endfunction()

reaxis_embed(reaxis_objects Threads::Threads ${CMAKE_DL_LIBS})
reaxis_add_isa(baseline SOURCES ${kernel_sources})
reaxis_embed(reaxis_baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mf16c)
  reaxis_add_isa(avx2 SOURCES ${kernel_sources} OPTIONS ${avx2})
  reaxis_embed(reaxis_avx2)
  reaxis_add_isa(avx512 SOURCES ${kernel_sources} OPTIONS ${avx2} -mavx512bw -mavx512vl -mavx512vbmi)
  reaxis_embed(reaxis_avx512)
endif()

foreach(library reaxis reaxis_internal)
  target_compile_features(${library} PUBLIC cxx_std_20)
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
if(REAXIS_SHARED AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Pool threads run the library's code for as long as the process lives.
  target_link_options(reaxis PRIVATE LINKER:-z,nodelete)
  # A tiny call is mostly calls between exported functions, which need not be replaceable.
  target_link_options(reaxis PRIVATE LINKER:-Bsymbolic-functions)
endif()
reaxis_publish(reaxis reaxis)

add_subdirectory(ascend)
add_subdirectory(cuda)
add_subdirectory(acl)
add_subdirectory(mpi)
