# The programs that scripts/fuzz builds. Each has only the sources that it reaches, and none links the library.
# In any other build they are left out, but have compile commands for scripts/lint, and CMake checks that their sources
# exist.

find_package(Boost 1.81 CONFIG REQUIRED)
find_package(date CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

set(src "${PROJECT_SOURCE_DIR}/src")
set(tool "${PROJECT_SOURCE_DIR}/tools/bobbin")

add_library(fuzz_options INTERFACE)
target_compile_definitions(fuzz_options INTERFACE _GLIBCXX_ASSERTIONS)
target_compile_options(fuzz_options INTERFACE ${BOBBIN_WARNINGS})
target_include_directories(fuzz_options INTERFACE .. "${PROJECT_SOURCE_DIR}/include" "${src}" "${tool}"
                                                  "${BOBBIN_CSV_INCLUDE_DIR}" "${BOBBIN_PROTOZERO_INCLUDE_DIR}"
                                                  "${PROJECT_BINARY_DIR}/tools/generated")
target_link_libraries(fuzz_options INTERFACE Boost::headers date::date fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB)

add_library(fuzz_entry OBJECT EXCLUDE_FROM_ALL fuzzer.cpp)
target_link_libraries(fuzz_entry PRIVATE fuzz_options)

# bobbin_add_fuzz_unit(NAME SOURCE...)
# An archive of the product's sources, compiled as one unit.
function(bobbin_add_fuzz_unit name)
  if(NOT BOBBIN_FUZZERS)
    add_custom_target(${name} SOURCES ${ARGN})
    return()
  endif()
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${ARGN})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(${name} PRIVATE fuzz_options)
endfunction()

# bobbin_add_fuzzer(NAME [SOURCE...])
# The program NAME_fuzzer, from NAME_fuzzer.cpp and those sources of the product that are not in fuzz_common.
function(bobbin_add_fuzzer name)
  if(ARGN)
    bobbin_add_fuzz_unit(fuzz_${name} ${ARGN})
  endif()
  if(NOT BOBBIN_FUZZERS)
    add_library(${name}_fuzzer OBJECT EXCLUDE_FROM_ALL ${name}_fuzzer.cpp)
    target_link_libraries(${name}_fuzzer PRIVATE fuzz_options)
    return()
  endif()
  add_executable(${name}_fuzzer EXCLUDE_FROM_ALL ${name}_fuzzer.cpp)
  if(ARGN)
    target_link_libraries(${name}_fuzzer PRIVATE fuzz_${name})
  endif()
  target_link_libraries(${name}_fuzzer PRIVATE fuzz_entry fuzz_common fuzz_options "${BOBBIN_CSV_LIBRARY}")
endfunction()

if(BOBBIN_FUZZERS)
  set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=undefined -fno-omit-frame-pointer)
  target_compile_options(fuzz_options INTERFACE ${sanitizers})
  target_link_options(fuzz_options INTERFACE ${sanitizers})
endif()

bobbin_add_fuzz_unit(fuzz_common
  ${src}/base/failure.cpp ${src}/base/settings.cpp ${src}/base/system_files.cpp ${src}/base/terminal.cpp
  ${src}/base/text.cpp ${src}/diag/control/control_address.cpp ${src}/diag/json_string.cpp ${src}/net/unix_path.cpp
  ${src}/trace/event_kinds.cpp
  ${tool}/printable.cpp ${tool}/quantities.cpp)

file(GLOB profile_sources CONFIGURE_DEPENDS "${tool}/load_profile/*.cpp")

bobbin_add_fuzzer(cgroups ${src}/base/usable_cpus.cpp)
bobbin_add_fuzzer(flags ${tool}/rehearsal/plan.cpp)
bobbin_add_fuzzer(http ${src}/http/headers.cpp ${src}/http/reply_writer.cpp ${src}/http/request_reader.cpp)
bobbin_add_fuzzer(names ${src}/diag/stacks/function_name.cpp)
bobbin_add_fuzzer(profile ${profile_sources})
set(contention_sources
  ${tool}/monitor/contention_findings.cpp ${tool}/profile/places.cpp ${src}/pool/stats/histogram.cpp)
bobbin_add_fuzzer(readings ${contention_sources}
  ${tool}/monitor/executor_findings.cpp ${tool}/monitor/executor_history.cpp ${tool}/monitor/parse_reading.cpp
  ${tool}/monitor/thread_findings.cpp ${tool}/monitor/top_table.cpp)
bobbin_add_fuzzer(reply ${tool}/process/read_reply.cpp)
bobbin_add_fuzzer(request ${src}/diag/control/control_connection.cpp ${src}/diag/control/requests.cpp)
bobbin_add_fuzzer(samples ${contention_sources}
  ${tool}/monitor/parse_reading.cpp ${tool}/profile/call_paths.cpp ${tool}/profile/flame_graph.cpp
  ${tool}/profile/pprof_format.cpp ${tool}/profile/top_ten.cpp)
bobbin_add_fuzzer(settings)
