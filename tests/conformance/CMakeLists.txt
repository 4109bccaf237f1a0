# The distribution's libraries, unmodified, on virtual threads under the hooks: a program for each, over harness.hpp.

# A sanitizer cannot see into these libraries, and changes the layout of Abseil's and protobuf's classes.
if(CMAKE_CROSSCOMPILING OR BOBBIN_SANITIZE)
  return()
endif()

find_program(BOBBIN_PROTOC protoc)
find_program(BOBBIN_GRPC_PLUGIN grpc_cpp_plugin)
foreach(package IN ITEMS absl glog spdlog)
  find_package(${package} CONFIG QUIET)
endforeach()
# gRPC's package file is an error without those programs, and FindSQLite3 would look outside a toolchain's own root.
if(absl_FOUND AND BOBBIN_PROTOC AND BOBBIN_GRPC_PLUGIN)
  find_package(Protobuf QUIET)
  find_package(gRPC CONFIG QUIET)
  find_package(SQLite3 QUIET)
endif()
foreach(package IN ITEMS absl glog spdlog Protobuf gRPC SQLite3)
  if(NOT ${package}_FOUND)
    message(NOTICE "The conformance tests are left out, since ${package} was not found")
    return()
  endif()
endforeach()
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PostgreSQL REQUIRED)
find_library(HIREDIS_LIBRARY hiredis REQUIRED)
bobbin_find_mariadb()

add_library(conformance_harness STATIC harness.cpp records.cpp)
target_include_directories(conformance_harness PUBLIC ..)
target_compile_options(conformance_harness PUBLIC ${BOBBIN_WARNINGS} -O0 -g1)
target_link_libraries(conformance_harness PUBLIC bobbin::bobbin fmt::fmt)

# The code is generated now and not in the build, since scripts/lint needs its headers and builds nothing.
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${generated}/new")
execute_process(
  COMMAND "${BOBBIN_PROTOC}" "--plugin=protoc-gen-grpc=${BOBBIN_GRPC_PLUGIN}" "--cpp_out=${generated}/new"
          "--grpc_out=${generated}/new" echo.proto
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" COMMAND_ERROR_IS_FATAL ANY)
foreach(name IN ITEMS echo.pb.h echo.pb.cc echo.grpc.pb.h echo.grpc.pb.cc)
  file(COPY_FILE "${generated}/new/${name}" "${generated}/${name}" ONLY_IF_DIFFERENT)
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS echo.proto "${BOBBIN_PROTOC}")

add_library(conformance_echo STATIC "${generated}/echo.pb.cc" "${generated}/echo.grpc.pb.cc")
target_include_directories(conformance_echo SYSTEM PUBLIC "${generated}")
target_compile_options(conformance_echo PRIVATE -O0 -g0)
target_link_libraries(conformance_echo PUBLIC gRPC::grpc++ protobuf::libprotobuf)
set_target_properties(conformance_echo PROPERTIES UNITY_BUILD ON)

add_custom_target(conformance_test)

# add_conformance_test(NAME SERVER LIBRARY...)
# The test Conformance.NAME, from the file of that name in lower case. SERVER is for scripts/with-server.
function(add_conformance_test name server)
  string(TOLOWER ${name} file)
  set(program conformance_${file})
  add_executable(${program} ${file}.cpp)
  target_link_libraries(${program} PRIVATE conformance_harness bobbin::hooks ${ARGN})
  set_target_properties(${program} PROPERTIES UNITY_BUILD OFF)
  add_dependencies(conformance_test ${program})
  add_test(NAME Conformance.${name} COMMAND "${BOBBIN_WITH_SERVER}" ${server} $<TARGET_FILE:${program}>)
  set_tests_properties(Conformance.${name} PROPERTIES TIMEOUT ${BOBBIN_TEST_TIMEOUT} LABELS conformance)
endfunction()

add_conformance_test(Abseil none absl::synchronization)
add_conformance_test(Asio none Boost::headers)
add_conformance_test(Glog none glog::glog)
add_conformance_test(Grpc none conformance_echo)
add_conformance_test(Hiredis redis "${HIREDIS_LIBRARY}")
add_conformance_test(Libcurl none CURL::libcurl OpenSSL::SSL)
add_conformance_test(Libpq postgres PostgreSQL::PostgreSQL)
add_conformance_test(MariaDb mariadb "${MARIADB_LIBRARY}")
add_conformance_test(OpenSsl none OpenSSL::Crypto)
add_conformance_test(Spdlog none spdlog::spdlog)
add_conformance_test(Sqlite none SQLite::SQLite3)

target_compile_definitions(conformance_glog PRIVATE BOBBIN_GLOG_VERSION="${glog_VERSION}")
target_include_directories(conformance_mariadb SYSTEM PRIVATE "${MARIADB_INCLUDE_DIR}")
