find_package(OpenSSL 3 REQUIRED)
target_link_libraries(http_test PRIVATE bobbin::http OpenSSL::SSL)
