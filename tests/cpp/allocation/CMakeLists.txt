# The linker sends the library's allocations through the test, which counts them or makes them fail.
reaxis_add_test(test_allocation SOURCES allocation_test.cpp
  LIBRARIES reaxis_test_support reaxis_internal)
target_link_options(test_allocation PRIVATE LINKER:--wrap=posix_memalign,--wrap=_Znwm)
