if(NOT TARGET reaxis_acl)
  return()
endif()

# Only the public headers and the shared library, as a CANN program sees them.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
reaxis_add_test(test_acl SOURCES ${sources} LIBRARIES reaxis::acl)
