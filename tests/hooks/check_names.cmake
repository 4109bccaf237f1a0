# Fails if LIBRARY defines a function with a C name, as each of libc's has. HOOKS shows that the search can find one.

function(find_c_functions out file)
  execute_process(COMMAND "${NM}" --defined-only --extern-only "${file}" OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL " [TW] [a-z][a-z0-9_]*\n" names "${listing}")
  set(${out} "${names}" PARENT_SCOPE)
endfunction()

find_c_functions(replaced "${HOOKS}")
if(NOT replaced MATCHES " read\n")
  message(FATAL_ERROR "the hooks define no read(), only: ${replaced}")
endif()

find_c_functions(replaced "${LIBRARY}")
list(FILTER replaced EXCLUDE REGEX " bobbin_")
if(replaced)
  message(FATAL_ERROR "libbobbin defines: ${replaced}")
endif()
