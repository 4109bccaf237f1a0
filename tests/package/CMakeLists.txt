# The ways in which another project takes bobbin.

function(add_package_test name case)
  add_test(NAME Package.${name}
           COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/package_test.sh" ${case} "${PROJECT_BINARY_DIR}"
                   "${CMAKE_CURRENT_BINARY_DIR}/${case}")
  set_tests_properties(Package.${name} PROPERTIES
    TIMEOUT 600
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endfunction()

if(BOBBIN_INSTALL)
  add_package_test(InstalledPackageIsFoundAndRuns installed)
endif()

# The rest would do the same work again under each sanitizer.
if(BOBBIN_SANITIZE)
  return()
endif()

add_package_test(FetchedSharedSubprojectRunsAndLeaksNothing fetched)
set_tests_properties(Package.FetchedSharedSubprojectRunsAndLeaksNothing PROPERTIES LABELS nested)

if(BOBBIN_INSTALL)
  add_package_test(PkgConfigLinksTheLibraryAndTheHooks pkg_config)
  if(EXISTS /etc/debian_version)
    add_package_test(DebHasItsDependenciesAndRuns deb)
  endif()
endif()
