find_package(PostgreSQL REQUIRED)

bobbin_add_program(example_bank bank.cpp)
target_link_libraries(example_bank PRIVATE bobbin::hooks PostgreSQL::PostgreSQL)
set_target_properties(example_bank PROPERTIES OUTPUT_NAME bank)

if(BOBBIN_SANITIZE STREQUAL "thread")
  set(transfers 200)  # TSan spends most of a megabyte on each thread.
endif()
add_test(NAME Example.bank COMMAND "${BOBBIN_WITH_SERVER}" postgres $<TARGET_FILE:example_bank> ${transfers})

bobbin_add_program(example_statement_timeout statement_timeout.cpp)
target_link_libraries(example_statement_timeout PRIVATE bobbin::hooks PostgreSQL::PostgreSQL)
set_target_properties(example_statement_timeout PROPERTIES OUTPUT_NAME statement_timeout)
add_test(NAME Example.statement_timeout COMMAND "${BOBBIN_WITH_SERVER}" postgres $<TARGET_FILE:example_statement_timeout>)
set_tests_properties(Example.bank Example.statement_timeout PROPERTIES
  TIMEOUT ${BOBBIN_TEST_TIMEOUT} ENVIRONMENT "${BOBBIN_CLIENT_ENVIRONMENT}")
