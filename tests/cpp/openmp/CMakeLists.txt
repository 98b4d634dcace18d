# A program with an OpenMP team of its own. The sanitizers cannot see that runtime's locks.
find_package(OpenMP COMPONENTS CXX)
if(OpenMP_CXX_FOUND AND NOT REAXIS_SANITIZE AND NOT REAXIS_TEST_LAUNCHER)
  reaxis_add_test(test_openmp SOURCES openmp_test.cpp LIBRARIES reaxis_internal OpenMP::OpenMP_CXX)
endif()
