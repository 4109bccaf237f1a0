# Compiles SOURCE with COMPILER, and expects exactly the errors that its comments name.

execute_process(COMMAND "${COMPILER}" -std=c++20 -fsyntax-only "-I${HEADERS}" "${SOURCE}" ERROR_VARIABLE output)
string(REPLACE ";" "," output "${output}")
string(REGEX MATCHALL "error: [^\n]*" errors "${output}")

file(READ "${SOURCE}" source)
string(REGEX MATCHALL "  // [^\n]*" expected "${source}")
list(TRANSFORM expected REPLACE "  // " "")

foreach(message IN LISTS expected)
  if(NOT errors MATCHES "${message}")
    message(FATAL_ERROR "no error says '${message}':\n${output}")
  endif()
endforeach()

list(LENGTH errors count)
list(LENGTH expected expected_count)
if(expected_count EQUAL 0 OR NOT count EQUAL expected_count)
  message(FATAL_ERROR "${count} errors, not ${expected_count}:\n${output}")
endif()
