find_package(OpenSSL 3 REQUIRED)
target_link_libraries(tls_test PRIVATE bobbin::tls OpenSSL::SSL)
