# Sources are compiled once, into object libraries. The shared library exports only the public
# interface, so the tests link the same objects as reaxis_internal.

set(sources)
foreach(folder core runtime plan cpu layout ascend pipeline files inplace capi)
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

function(reaxis_add_isa isa)
  add_library(reaxis_${isa} OBJECT ${kernel_sources})
  reaxis_configure(reaxis_${isa})
  target_compile_definitions(reaxis_${isa} PRIVATE REAXIS_ISA=${isa})
  target_compile_options(reaxis_${isa} PRIVATE ${ARGN})
  reaxis_embed(reaxis_${isa})
endfunction()

reaxis_embed(reaxis_objects Threads::Threads)
reaxis_add_isa(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  reaxis_add_isa(avx2 -mavx2 -mfma -mf16c)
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
endif()
reaxis_publish(reaxis reaxis)

add_subdirectory(cuda)
add_subdirectory(acl)
add_subdirectory(mpi)
