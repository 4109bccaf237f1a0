# bobbin::http.

if(NOT TARGET bobbin_tls)
  return()
endif()

bobbin_add_library(http)
target_link_libraries(bobbin_http PUBLIC bobbin::tls PRIVATE $<BUILD_INTERFACE:Boost::headers> fmt::fmt)
target_compile_options(bobbin_http PRIVATE
  $<$<CXX_COMPILER_ID:Clang>:-Wno-inconsistent-missing-override>)  # See on_trailer_field_impl().
