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

if(NOT BUILD_SHARED_LIBS)
  add_library(exported_bobbin SHARED $<TARGET_OBJECTS:bobbin>)
  target_link_libraries(exported_bobbin PRIVATE bobbin::bobbin)  # for what that depends on
  bobbin_export_api(exported_bobbin)
  add_test(NAME Package.OnlyTheApiIsExportedWithAVersion COMMAND_EXPAND_LISTS
           COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/exports_test.sh" $<TARGET_FILE:exported_bobbin>
                   $<TARGET_FILE:bobbin> BOBBIN_${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                   $<TARGET_FILE:bobbin_hooks> $<TARGET_FILE:bobbin_tls> $<TARGET_FILE:bobbin_http>
                   $<TARGET_FILE:bobbin_entry> $<TARGET_OBJECTS:bobbin_subcommands>)
endif()

add_package_test(FetchedSharedSubprojectRunsAndLeaksNothing fetched)
add_package_test(BuildsAndRunsWithTheHardeningFlagsOfDistributions hardened)
set_tests_properties(Package.FetchedSharedSubprojectRunsAndLeaksNothing
                     Package.BuildsAndRunsWithTheHardeningFlagsOfDistributions PROPERTIES LABELS nested)
add_package_test(AnotherStandardLibraryAndAnOldGlibcAreRefused refused)

if(BOBBIN_INSTALL)
  add_package_test(PkgConfigLinksTheLibraryAndTheHooks pkg_config)
  add_package_test(AProgramWithThreadSanitizerIsToldWhatToDo thread_sanitizer)
  if(EXISTS /etc/debian_version)
    add_package_test(DebHasItsDependenciesAndRuns deb)
  endif()
endif()
