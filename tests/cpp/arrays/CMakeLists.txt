reaxis_add_test(test_arrays SOURCES arrays_test.cpp LIBRARIES reaxis_test_support reaxis_internal)

# These take long to compile, and run no code of the library that other builds would miss.
if(CMAKE_CROSSCOMPILING OR REAXIS_SANITIZE OR REAXIS_TEST_LAUNCHER)
  set(with_libraries OFF)
else()
  set(with_libraries ON)
endif()
option(REAXIS_TEST_ARRAY_LIBRARIES "Test against Eigen and xtensor" ${with_libraries})
if(REAXIS_TEST_ARRAY_LIBRARIES)
  find_package(Eigen3 REQUIRED NO_MODULE)
  find_package(xtensor REQUIRED)
  reaxis_add_test(test_array_libraries SOURCES eigen_test.cpp xtensor_test.cpp
    LIBRARIES reaxis_test_support reaxis_internal Eigen3::Eigen xtensor)
  target_compile_options(test_array_libraries PRIVATE -O0)
endif()
