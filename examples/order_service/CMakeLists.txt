find_package(Boost 1.81 CONFIG REQUIRED)
find_package(fmt REQUIRED)

# What the two programs share.
add_library(example_shop STATIC command_line.cpp routing.cpp server.cpp)
target_compile_options(example_shop PRIVATE ${BOBBIN_WARNINGS})
target_link_libraries(example_shop PUBLIC bobbin::http fmt::fmt)

bobbin_add_program(order_service order_service.cpp inventory_client.cpp reports.cpp routes.cpp)
bobbin_add_program(inventory_service inventory_service.cpp)
target_link_libraries(order_service PRIVATE example_shop Boost::headers)
target_link_libraries(inventory_service PRIVATE example_shop)

file(GLOB tests CONFIGURE_DEPENDS "tests/*_test.cpp")
bobbin_add_test_suite(order_service_test ${tests})
find_program(BOBBIN_PROMTOOL promtool HINTS "${PROJECT_SOURCE_DIR}/build/promtool")
target_compile_definitions(order_service_test PRIVATE PROGRAM_FOLDER="${CMAKE_CURRENT_BINARY_DIR}"
                                                      PROMTOOL="${BOBBIN_PROMTOOL}")
add_dependencies(order_service_test order_service inventory_service)

foreach(case IN ITEMS passes fails_on_bad_replies fails_on_socket_errors fails_on_silence)
  add_test(NAME Demo.${case}
           COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/tests/demo_test.sh" "${CMAKE_CURRENT_BINARY_DIR}" ${case})
  set_tests_properties(Demo.${case} PROPERTIES TIMEOUT ${BOBBIN_TEST_TIMEOUT} RUN_SERIAL TRUE)
endforeach()
