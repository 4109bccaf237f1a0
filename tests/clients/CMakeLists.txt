# Debian's client libraries against real servers, with the hooks and without.

add_library(client_objects OBJECT overlap.cpp)
target_link_libraries(client_objects PUBLIC bobbin_test_support)
bobbin_use_client_libraries(client_objects)

add_executable(hooked_clients)
target_link_libraries(hooked_clients PRIVATE client_objects bobbin::hooks)
add_executable(plain_clients)
target_link_libraries(plain_clients PRIVATE client_objects)

bobbin_find_mariadb()
add_executable(naive_pools naive_pools.cpp)
bobbin_use_client_libraries(naive_pools)
target_include_directories(naive_pools SYSTEM PRIVATE "${MARIADB_INCLUDE_DIR}")
target_link_libraries(naive_pools PRIVATE bobbin::hooks bobbin_test_support "${MARIADB_LIBRARY}")

function(add_client_test name server program)
  add_test(NAME ${name} COMMAND "${BOBBIN_WITH_SERVER}" ${server} $<TARGET_FILE:${program}> --gtest_filter=${name})
  set_tests_properties(${name} PROPERTIES
    TIMEOUT ${BOBBIN_TEST_TIMEOUT} ENVIRONMENT "${BOBBIN_CLIENT_ENVIRONMENT}" FAIL_REGULAR_EXPRESSION "Running 0 tests")
endfunction()

add_client_test(Hiredis.CallsOverlap redis hooked_clients)
add_client_test(Hiredis.ATimeoutFreesEitherKindOfThread redis hooked_clients)
add_client_test(Hiredis.WithoutTheHooksACallIsReportedAsStuck redis plain_clients)
add_client_test(Libcurl.TransfersOverlap none hooked_clients)
add_client_test(Libcurl.TransfersOverlapWithTls none hooked_clients)
add_client_test(Libcurl.ATimeoutFreesEitherKindOfThread none hooked_clients)
add_client_test(Libcurl.ATimeoutDoesNotHaveTheRequestSentAgain none hooked_clients)
add_client_test(Libcurl.WithoutTheHooksATransferIsReportedAsStuck none plain_clients)
add_client_test(Libpq.QueriesOverlapWithAndWithoutTls postgres hooked_clients)
add_client_test(Libpq.ATimeoutFreesEitherKindOfThread postgres hooked_clients)
add_client_test(Libpq.WithoutTheHooksAQueryIsReportedAsStuck postgres plain_clients)
add_client_test(NaivePools.Hiredis redis naive_pools)
add_client_test(NaivePools.Libcurl none naive_pools)
add_client_test(NaivePools.Libpq postgres naive_pools)
add_client_test(NaivePools.MariaDb mariadb naive_pools)
