find_package(Boost 1.81 CONFIG REQUIRED)

foreach(name IN ITEMS hello_server https_client tls_echo websocket_echo)
  bobbin_add_program(example_${name} ${name}.cpp)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()
target_link_libraries(example_hello_server PRIVATE bobbin::http)
target_link_libraries(example_https_client PRIVATE bobbin::http Boost::headers)
target_link_libraries(example_tls_echo PRIVATE bobbin::tls)
target_link_libraries(example_websocket_echo PRIVATE Boost::headers)

# Beast takes several times as long to compile with optimisation.
target_compile_options(example_https_client PRIVATE -O0 -g1)
target_compile_options(example_websocket_echo PRIVATE -O0 -g1)

add_test(NAME Example.hello_server
         COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/hello_server_test.sh" $<TARGET_FILE:example_hello_server>)
foreach(name IN ITEMS https_client tls_echo)
  add_test(NAME Example.${name}
           COMMAND "${BOBBIN_WITH_SERVER}" none bash -c [["$0" "$TLS_CERTIFICATE" "$TLS_KEY"]] $<TARGET_FILE:example_${name}>)
endforeach()
add_test(NAME Example.websocket_echo COMMAND example_websocket_echo)
set_tests_properties(Example.hello_server Example.https_client Example.tls_echo Example.websocket_echo PROPERTIES
  TIMEOUT ${BOBBIN_TEST_TIMEOUT})
