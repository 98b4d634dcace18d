set(REAXIS_MPI AUTO CACHE STRING "Build reaxis::mpi: ON, OFF, or AUTO where MPI is found")
set_property(CACHE REAXIS_MPI PROPERTY STRINGS AUTO ON OFF)

set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "reaxis uses only MPI's C interface")
string(TOUPPER "${REAXIS_MPI}" wanted)
if(wanted STREQUAL "AUTO")
  # The compiler wrapper on the path describes the host's MPI, not the target's.
  if(NOT CMAKE_CROSSCOMPILING)
    find_package(MPI 3.0 QUIET COMPONENTS CXX)
  endif()
elseif(wanted)
  find_package(MPI 3.0 REQUIRED COMPONENTS CXX)
endif()
if(NOT wanted OR NOT MPI_CXX_FOUND)
  message(STATUS "reaxis: building without MPI")
  return()
endif()
message(STATUS "reaxis: building with MPI ${MPI_CXX_VERSION}")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(reaxis_mpi ${REAXIS_LIBRARY_TYPE} ${sources})
reaxis_configure(reaxis_mpi)
reaxis_join_sources(reaxis_mpi)
target_link_libraries(reaxis_mpi PUBLIC reaxis MPI::MPI_CXX)
# An MPI that a module system put outside the loader's path has to be found again.
set_target_properties(reaxis_mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(REAXIS_SHARED AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # MPI calls back into the library when a communicator is freed, as late as MPI_Finalize.
  target_link_options(reaxis_mpi PRIVATE LINKER:-z,nodelete)
endif()
reaxis_publish(reaxis_mpi mpi)

# Only those who ask for the component need MPI.
set_property(GLOBAL APPEND PROPERTY REAXIS_FIND_DEPENDENCIES [[
if("mpi" IN_LIST reaxis_FIND_COMPONENTS)
  find_dependency(MPI 3.0 COMPONENTS CXX)
endif()]])

list(TRANSFORM MPI_CXX_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE include_flags)
list(TRANSFORM MPI_CXX_COMPILE_DEFINITIONS PREPEND -D OUTPUT_VARIABLE definitions)
string(JOIN " " cflags ${include_flags} ${definitions})
string(JOIN " " libs -lreaxis_mpi ${MPI_CXX_LIBRARIES})
reaxis_pkg_config(reaxis-mpi DESCRIPTION "reaxis across MPI ranks"
  REQUIRES reaxis CFLAGS "${cflags}" LIBS "${libs}")
