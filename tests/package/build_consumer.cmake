# Builds and runs consumer/ in the folder SCRATCH, either against a fresh installation of the build in INSTALL_FROM
# or with the source tree SUBPROJECT as a subdirectory.

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE "${SCRATCH}")

if(INSTALL_FROM)
  run("${CMAKE_COMMAND}" --install "${INSTALL_FROM}" --prefix "${SCRATCH}/installed")
  file(RENAME "${SCRATCH}/installed" "${SCRATCH}/moved")  # The package must not remember where it was installed.
  run("${SCRATCH}/moved/bin/bobbin" --version)
  set(options "-DCMAKE_PREFIX_PATH=${SCRATCH}/moved")
else()
  set(options "-DSUBPROJECT=${SUBPROJECT}" -DBUILD_SHARED_LIBS=ON -DCMAKE_UNITY_BUILD=ON)  # which halves the time
endif()

run("${CMAKE_COMMAND}" -S "${CMAKE_CURRENT_LIST_DIR}/consumer" -B "${SCRATCH}/build" -G "${GENERATOR}"
    "-DCMAKE_CXX_COMPILER=${COMPILER}" ${options})
run("${CMAKE_COMMAND}" --build "${SCRATCH}/build" --parallel 2)
run("${SCRATCH}/build/consumer")
run("${SCRATCH}/build/hooked_consumer")

file(REMOVE_RECURSE "${SCRATCH}")
