# A module of its own, so that `import reaxis` never loads MPI.
if(TARGET reaxis_mpi)
  reaxis_python_module(_mpi module.cpp)
  target_link_libraries(_mpi PRIVATE reaxis_mpi)
  set_target_properties(_mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
