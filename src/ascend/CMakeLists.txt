# The AscendC kernels, and the host's kernel_operator.h that they and users' kernels compile with.

add_library(reaxis_ascendc INTERFACE)
add_library(reaxis::ascendc ALIAS reaxis_ascendc)
set_target_properties(reaxis_ascendc PROPERTIES EXPORT_NAME ascendc)
target_link_libraries(reaxis_ascendc INTERFACE reaxis)
set(headers ${PROJECT_SOURCE_DIR}/include/reaxis-ascendc ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(reaxis_ascendc INTERFACE
  "$<BUILD_INTERFACE:${headers}>" $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/reaxis-ascendc>)
target_include_directories(reaxis_internal PUBLIC ${headers})

add_library(reaxis_ascend_kernels OBJECT kernels/transpose.cpp kernels/transpose_v2.cpp)
reaxis_configure(reaxis_ascend_kernels)
reaxis_join_sources(reaxis_ascend_kernels)
target_include_directories(reaxis_ascend_kernels PRIVATE ${headers})
# Their time goes into the simulator's calls. Findings name files as the source tree does.
target_compile_options(reaxis_ascend_kernels PRIVATE -O1 -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
reaxis_embed(reaxis_ascend_kernels)

if(SKBUILD)
  return()
endif()
install(TARGETS reaxis_ascendc EXPORT reaxis-targets)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/reaxis-ascendc TYPE INCLUDE)
install(DIRECTORY kernels DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/reaxis-ascendc)
reaxis_pkg_config(reaxis-ascendc DESCRIPTION "AscendC's data movement calls, on a simulator"
  CFLAGS "-I\${includedir}/reaxis-ascendc" REQUIRES reaxis)
