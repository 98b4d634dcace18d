if(NOT TARGET reaxis_mpi)
  return()
endif()

add_executable(test_mpi main.cpp environment_test.cpp redistribute_test.cpp transfer_test.cpp)
reaxis_configure(test_mpi)
reaxis_join_sources(test_mpi)
target_compile_options(test_mpi PRIVATE -O1)
target_link_libraries(test_mpi PRIVATE reaxis_test_support reaxis_mpi)

# Further arguments are the command. The launcher has a time limit of its own, below CTest's.
function(reaxis_add_mpi_test name transport ranks)
  add_test(NAME ${name}
    COMMAND ${PROJECT_SOURCE_DIR}/scripts/mpirun-local.sh ${transport} ${ranks} ${ARGN})
  # Open MPI itself leaks at exit.
  set_tests_properties(${name} PROPERTIES TIMEOUT 400 PROCESSORS ${ranks}
    ENVIRONMENT "MPIRUN=${MPIEXEC_EXECUTABLE};ASAN_OPTIONS=detect_leaks=0")
endfunction()

foreach(transport shm tcp)
  foreach(ranks 1 2 3 5)
    reaxis_add_mpi_test(test_mpi_${transport}_${ranks} ${transport} ${ranks}
      $<TARGET_FILE:test_mpi> --gtest_brief=1 --gtest_filter=-Huge.*)
  endforeach()
endforeach()
reaxis_add_mpi_test(test_mpi_huge shm 2 $<TARGET_FILE:test_mpi> --gtest_filter=Huge.*)

add_executable(example_mpi_halo ${PROJECT_SOURCE_DIR}/examples/mpi/halo.cpp)
reaxis_configure(example_mpi_halo)
target_link_libraries(example_mpi_halo PRIVATE reaxis::mpi)
reaxis_add_mpi_test(test_mpi_example shm 3 $<TARGET_FILE:example_mpi_halo>)
