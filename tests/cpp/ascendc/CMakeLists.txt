reaxis_add_test(test_ascendc
  SOURCES simulator_test.cpp scenes_test.cpp transfer_test.cpp
    ${PROJECT_SOURCE_DIR}/src/ascend/kernels/transfer.cpp
  LIBRARIES reaxis_test_support reaxis::ascendc)
