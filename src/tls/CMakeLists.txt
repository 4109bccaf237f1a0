# bobbin::tls. Without OpenSSL the rest of bobbin still builds.

find_package(OpenSSL 3 QUIET)
if(NOT OpenSSL_FOUND)
  message(STATUS "bobbin::tls and bobbin::http are left out: they need OpenSSL 3 or later (libssl-dev)")
  return()
endif()

bobbin_add_library(tls)
target_link_libraries(bobbin_tls PRIVATE OpenSSL::SSL)
