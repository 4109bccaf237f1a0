# The two ways in which another project takes bobbin.

function(add_package_test name)
  add_test(NAME Package.${name}
           COMMAND "${CMAKE_COMMAND}" ${ARGN}
                   "-DGENERATOR=${CMAKE_GENERATOR}"
                   "-DCOMPILER=${CMAKE_CXX_COMPILER}"
                   "-DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/${name}"
                   -P "${CMAKE_CURRENT_SOURCE_DIR}/build_consumer.cmake")
  set_tests_properties(Package.${name} PROPERTIES TIMEOUT 600)
endfunction()

if(BOBBIN_INSTALL)
  add_package_test(InstalledPackageIsFoundAndRuns "-DINSTALL_FROM=${PROJECT_BINARY_DIR}")
endif()

# This one compiles the library again, and would compile the same code under each sanitizer.
if(NOT BOBBIN_SANITIZE)
  add_package_test(SharedSubprojectRunsAndLeaksNothing "-DSUBPROJECT=${PROJECT_SOURCE_DIR}")
endif()
