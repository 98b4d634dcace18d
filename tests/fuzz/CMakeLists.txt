# scripts/fuzz links these with libFuzzer. Other builds run them as tests, on their seeds.
option(REAXIS_LIBFUZZER "Link the fuzz targets with libFuzzer (needs Clang)" OFF)

if(REAXIS_LIBFUZZER)
  # The reference's coverage would only mislead and slow the search.
  target_compile_options(reaxis_test_support PRIVATE -fno-sanitize=fuzzer-no-link)
  # With UBSan, Clang takes ten times as long over unrolled kernels. The asan variant covers them.
  foreach(kernels reaxis_baseline reaxis_avx2 reaxis_avx512)
    if(TARGET ${kernels})
      target_compile_options(${kernels} PRIVATE -fno-sanitize=undefined)
    endif()
  endforeach()
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/cuda/emulator/emulator.cpp
    TARGET_DIRECTORY reaxis_cuda APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=undefined)
else()
  add_library(reaxis_fuzz_replay OBJECT replay.cpp)
  reaxis_configure(reaxis_fuzz_replay)
  target_compile_options(reaxis_fuzz_replay PRIVATE -O0)
endif()

foreach(name pattern layout plan einsum)
  add_executable(fuzz_${name} ${name}_fuzzer.cpp)
  reaxis_configure(fuzz_${name})
  target_link_libraries(fuzz_${name} PRIVATE reaxis_test_support reaxis_internal)
  if(REAXIS_LIBFUZZER)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_compile_options(fuzz_${name} PRIVATE -O0)
    target_link_libraries(fuzz_${name} PRIVATE reaxis_fuzz_replay)
    add_test(NAME fuzz_${name} COMMAND ${REAXIS_TEST_LAUNCHER} $<TARGET_FILE:fuzz_${name}>
      ${CMAKE_CURRENT_SOURCE_DIR}/${name}.seeds)
  endif()
endforeach()
