find_package(Boost 1.81 CONFIG REQUIRED)
find_package(fmt REQUIRED)
find_package(PostgreSQL REQUIRED)

bobbin_add_program(checkout checkout.cpp)
target_include_directories(checkout PRIVATE ../bank)  # for postgres.hpp
target_link_libraries(checkout PRIVATE bobbin::hooks bobbin::http Boost::headers fmt::fmt PostgreSQL::PostgreSQL)

add_test(NAME Example.checkout
         COMMAND "${BOBBIN_WITH_SERVER}" postgres bash "${CMAKE_CURRENT_SOURCE_DIR}/checkout_test.sh"
                 $<TARGET_FILE:checkout> $<TARGET_FILE:inventory_service> "${BOBBIN_SANITIZE}")
set_tests_properties(Example.checkout PROPERTIES
  TIMEOUT ${BOBBIN_TEST_TIMEOUT} RUN_SERIAL TRUE ENVIRONMENT "${BOBBIN_CLIENT_ENVIRONMENT}")
