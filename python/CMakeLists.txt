find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy
  ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# Outside a wheel build the module lands in the source package, for PYTHONPATH=python.
function(reaxis_python_module name)
  nanobind_add_module(${name} STABLE_ABI NB_STATIC NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN reaxis ${ARGN})
  reaxis_configure(${name})
  reaxis_join_sources(${name})
  # The -Os of nanobind slows a tiny call down, and -O3 only the build.
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O2> -fno-plt)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/python)
  target_link_libraries(${name} PRIVATE reaxis)
  # The type stubs are generated from the module, so they cannot drift from it.
  if(SKBUILD)
    set(folder ${CMAKE_CURRENT_BINARY_DIR})
    install(TARGETS ${name} LIBRARY DESTINATION reaxis)
    install(FILES ${folder}/${name}.pyi DESTINATION reaxis OPTIONAL)
  else()
    set(folder ${PROJECT_SOURCE_DIR}/python/reaxis)
  endif()
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
  if(NOT CMAKE_CROSSCOMPILING AND NOT REAXIS_SANITIZE)
    nanobind_add_stub(${name}_stub MODULE ${name} OUTPUT ${folder}/${name}.pyi
      PYTHON_PATH ${folder} DEPENDS ${name})
  endif()
endfunction()

file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp binding/call/*.cpp binding/verbs/*.cpp)
reaxis_python_module(_core ${sources})
target_link_libraries(_core PRIVATE Python::NumPy)
target_compile_definitions(_core PRIVATE REAXIS_EXPORT_FOR_PYTHON)
target_link_libraries(_core PRIVATE ${CMAKE_DL_LIBS})
if(REAXIS_TESTS OR REAXIS_CUDA_EMULATOR)
  target_compile_definitions(_core PRIVATE REAXIS_CUDA_EMULATOR)
endif()

# A process has one libstdc++, chosen by the first module that needs it. A conda environment brings
# its own, and its packages fail on an older one. So _core prefers that one, if it is new enough.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(sys.base_prefix)"
  OUTPUT_VARIABLE python_prefix OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
if(REAXIS_PORTABLE)
  # With the older kind of search path, the loader also tries the interpreter's.
  foreach(target _core reaxis)
    target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  endforeach()
elseif(EXISTS ${python_prefix}/lib/libstdc++.so.6 AND NOT CMAKE_CROSSCOMPILING)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so.6
    OUTPUT_VARIABLE compilers OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(REAL_PATH "${compilers}" compilers)
  file(REAL_PATH ${python_prefix}/lib/libstdc++.so.6 environments)
  string(REGEX MATCH "[0-9][0-9.]*$" needed_version "${compilers}")
  string(REGEX MATCH "[0-9][0-9.]*$" offered_version "${environments}")
  if(offered_version VERSION_GREATER_EQUAL needed_version)
    set_property(TARGET _core APPEND PROPERTY INSTALL_RPATH ${python_prefix}/lib)
    # After the folder of this build's libreaxis, in case the environment holds another.
    set_property(TARGET _core APPEND PROPERTY BUILD_RPATH
      $<TARGET_FILE_DIR:reaxis> ${python_prefix}/lib)
  endif()
endif()

add_subdirectory(binding/mpi)
