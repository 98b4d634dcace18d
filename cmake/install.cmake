include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/reaxis)
install(DIRECTORY include/reaxis TYPE INCLUDE)
install(FILES LICENSE NOTICE TYPE DOC)
install(EXPORT reaxis-targets NAMESPACE reaxis:: DESTINATION ${package_dir})

# Components append their find_dependency() calls to this property.
get_property(REAXIS_FIND_DEPENDENCIES GLOBAL PROPERTY REAXIS_FIND_DEPENDENCIES)
list(JOIN REAXIS_FIND_DEPENDENCIES "\n" REAXIS_FIND_DEPENDENCIES)
configure_package_config_file(cmake/reaxis-config.cmake.in reaxis-config.cmake
  INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(reaxis-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/reaxis-config.cmake ${PROJECT_BINARY_DIR}/reaxis-config-version.cmake
  DESTINATION ${package_dir})

reaxis_pkg_config(reaxis DESCRIPTION "${PROJECT_DESCRIPTION}" LIBS "-lreaxis -pthread")
