find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# Outside a wheel build the module lands in the source package, for PYTHONPATH=python.
function(reaxis_python_module name)
  nanobind_add_module(${name} NB_STATIC NB_SUPPRESS_WARNINGS NB_DOMAIN reaxis ${ARGN})
  reaxis_configure(${name})
  reaxis_join_sources(${name})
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

file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
reaxis_python_module(_core ${sources})
target_link_libraries(_core PRIVATE Python::NumPy)
target_compile_definitions(_core PRIVATE REAXIS_EXPORT_FOR_PYTHON)
# The rest is built for size, but a tiny call's cost is mostly this file.
set_source_files_properties(binding/numpy.cpp PROPERTIES COMPILE_OPTIONS -O2)

add_subdirectory(binding/mpi)
