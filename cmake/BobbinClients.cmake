# For the tests, examples and benchmarks that use real client libraries and servers.

set(BOBBIN_WITH_SERVER "${PROJECT_SOURCE_DIR}/scripts/with-server")
set(BOBBIN_CLIENT_ENVIRONMENT "TSAN_OPTIONS=suppressions='${PROJECT_SOURCE_DIR}/tests/clients/tsan.supp'")

function(bobbin_use_client_libraries target)
  find_package(CURL REQUIRED)
  find_package(OpenSSL REQUIRED)
  find_package(PostgreSQL REQUIRED)
  find_library(HIREDIS_LIBRARY hiredis REQUIRED)
  target_link_libraries(${target} PUBLIC CURL::libcurl OpenSSL::SSL PostgreSQL::PostgreSQL "${HIREDIS_LIBRARY}")
endfunction()

# Sets MARIADB_INCLUDE_DIR and MARIADB_LIBRARY.
function(bobbin_find_mariadb)
  find_path(MARIADB_INCLUDE_DIR mariadb_version.h PATH_SUFFIXES mariadb mysql REQUIRED)
  find_library(MARIADB_LIBRARY mariadb PATH_SUFFIXES mariadb REQUIRED)
endfunction()
