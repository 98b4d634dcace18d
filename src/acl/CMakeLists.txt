if(SKBUILD)
  set(acl_default OFF)
else()
  set(acl_default ON)
endif()
option(REAXIS_ACL "Build the host implementation of CANN's aclnn calls" ${acl_default})
if(NOT REAXIS_ACL)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(reaxis_acl ${REAXIS_LIBRARY_TYPE} ${sources})
reaxis_configure(reaxis_acl)
reaxis_join_sources(reaxis_acl)
target_link_libraries(reaxis_acl PRIVATE reaxis Threads::Threads)
target_include_directories(reaxis_acl PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/reaxis-acl>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/reaxis-acl>)
reaxis_publish(reaxis_acl acl)
if(SKBUILD)
  return()
endif()

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/reaxis-acl TYPE INCLUDE)
if(REAXIS_SHARED)
  set(libraries "-lreaxis_acl")
else()
  # A C compiler's driver does not add the C++ runtime.
  set(libraries "-lreaxis_acl -lreaxis -pthread -lstdc++ -lm")
endif()
reaxis_pkg_config(reaxis-acl DESCRIPTION "CANN's aclnn data movement calls, run on the host"
  CFLAGS "-I\${includedir}/reaxis-acl" LIBS "${libraries}")

# A folder of links that is laid out like a CANN toolkit, for builds that name its libraries. It is
# on no default search path, so it never shadows a real one.
if(REAXIS_SHARED)
  set(toolkit ${CMAKE_CURRENT_BINARY_DIR}/reaxis-acl)
  set(soname libreaxis_acl.so.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  file(REMOVE_RECURSE ${toolkit})
  file(MAKE_DIRECTORY ${toolkit}/lib64)
  foreach(name libascendcl.so libnnopbase.so libopapi.so ${soname})
    file(CREATE_LINK ../../${soname} ${toolkit}/lib64/${name} SYMBOLIC)
  endforeach()
  file(RELATIVE_PATH headers
    ${CMAKE_INSTALL_FULL_LIBDIR}/reaxis-acl ${CMAKE_INSTALL_FULL_INCLUDEDIR}/reaxis-acl)
  file(CREATE_LINK ${headers} ${toolkit}/include SYMBOLIC)
  install(DIRECTORY ${toolkit} TYPE LIB)
  # The loader takes $ORIGIN from the link that it opened.
  set_property(TARGET reaxis_acl APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../..")
endif()
