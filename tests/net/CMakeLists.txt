find_package(Boost 1.81 CONFIG REQUIRED)
target_link_libraries(net_test PRIVATE Boost::headers)
set_source_files_properties(asio_stream_test.cpp TARGET_DIRECTORY net_test PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
