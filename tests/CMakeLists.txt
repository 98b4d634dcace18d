set(REAXIS_GTEST_SOURCE "" CACHE PATH "GoogleTest's sources, if it is not installed for the target")
set(REAXIS_TEST_LAUNCHER "${CMAKE_CROSSCOMPILING_EMULATOR}" CACHE STRING "Runs each test program")

if(REAXIS_GTEST_SOURCE)
  set(BUILD_GMOCK OFF)
  set(INSTALL_GTEST OFF)
  add_subdirectory(${REAXIS_GTEST_SOURCE} googletest EXCLUDE_FROM_ALL)
else()
  find_package(GTest REQUIRED)
endif()

# One program, run by CTest under its own name. Private headers are within its reach.
function(reaxis_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${test_SOURCES})
  reaxis_configure(${name})
  reaxis_join_sources(${name})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests/cpp)
  target_compile_definitions(${name} PRIVATE REAXIS_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
  # Test code is slow to compile at higher levels, and gains little from them.
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
  target_link_libraries(${name} PRIVATE ${test_LIBRARIES} GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${REAXIS_TEST_LAUNCHER} $<TARGET_FILE:${name}> --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
endfunction()

add_library(reaxis_test_support STATIC cpp/support/reference.cpp cpp/support/random_problems.cpp)
reaxis_configure(reaxis_test_support)
reaxis_join_sources(reaxis_test_support)
target_include_directories(reaxis_test_support PUBLIC cpp ../include)
target_link_libraries(reaxis_test_support PUBLIC GTest::gtest)

# Each folder of cpp/ is one program, unless it has a CMakeLists.txt of its own.
file(GLOB folders RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/cpp CONFIGURE_DEPENDS cpp/*)
list(REMOVE_ITEM folders support)
foreach(folder IN LISTS folders)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/cpp/${folder}/CMakeLists.txt)
    add_subdirectory(cpp/${folder})
  else()
    file(GLOB sources CONFIGURE_DEPENDS cpp/${folder}/*.cpp)
    reaxis_add_test(test_${folder} SOURCES ${sources}
      LIBRARIES reaxis_test_support reaxis_internal)
  endif()
endforeach()

# Where the host has no AVX-512, the engine's tests run those kernels through SIMDe.
find_path(REAXIS_SIMDE_INCLUDE simde/x86/avx512.h)
option(REAXIS_FORCE_SIMDE "Test the AVX-512 kernels through SIMDe on any host" OFF)
if(EXISTS /proc/cpuinfo AND NOT REAXIS_FORCE_SIMDE)
  file(STRINGS /proc/cpuinfo native REGEX avx512vbmi LIMIT_COUNT 1)
endif()
if(TARGET reaxis_avx512 AND REAXIS_SIMDE_INCLUDE AND NOT native AND NOT REAXIS_TEST_LAUNCHER
    AND NOT REAXIS_SANITIZE)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cpu/kernels/*.cpp)
  reaxis_add_isa(avx512_simde SOURCES ${sources} OPTIONS -mavx2 -DREAXIS_SIMDE -Wno-psabi -O1)
  target_include_directories(reaxis_avx512_simde SYSTEM PRIVATE ${REAXIS_SIMDE_INCLUDE})
  target_link_libraries(test_cpu PRIVATE reaxis_avx512_simde)
  target_compile_definitions(test_cpu PRIVATE REAXIS_HAS_SIMDE)
endif()

add_subdirectory(fuzz)
