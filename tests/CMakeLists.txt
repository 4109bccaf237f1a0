# Each folder's *_test.cpp files make one executable, FOLDER_test. A folder that needs more, such as a helper
# program, has a CMakeLists.txt of its own, which is read after that executable is defined.

find_package(fmt REQUIRED)
find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)

# Most of a test file's cost is GoogleTest's headers, so files are compiled in batches and without optimisation.
# The files of one folder therefore share their anonymous namespace.
option(BOBBIN_BATCH_TESTS "Compile the test files in batches" ON)

file(GLOB support_sources CONFIGURE_DEPENDS "support/*.cpp")
add_library(bobbin_test_support STATIC ${support_sources})
target_include_directories(bobbin_test_support PUBLIC . "${PROJECT_SOURCE_DIR}/src")
target_compile_options(bobbin_test_support PUBLIC ${BOBBIN_WARNINGS} -O0)
target_link_libraries(bobbin_test_support PUBLIC bobbin::bobbin fmt::fmt GTest::gmock GTest::gtest rapidcheck)
set_target_properties(bobbin_test_support PROPERTIES UNITY_BUILD ${BOBBIN_BATCH_TESTS})

# bobbin_add_test_suite(NAME SOURCE...)
# A GoogleTest executable, each of whose cases ctest runs in a process of its own. A suite whose name starts with
# Heavy runs with no other test in parallel, and has the label "heavy". The others have NAME as theirs.
function(bobbin_add_test_suite name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE bobbin_test_support)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ${BOBBIN_BATCH_TESTS} UNITY_BUILD_BATCH_SIZE 8)

  set(heavy "Heavy*:*/Heavy*.*")
  set(discovery DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
  gtest_discover_tests(${name} ${discovery} TEST_FILTER "-${heavy}"
                       PROPERTIES TIMEOUT ${BOBBIN_TEST_TIMEOUT} LABELS ${name})
  gtest_discover_tests(${name} ${discovery} TEST_FILTER "${heavy}"
                       PROPERTIES TIMEOUT ${BOBBIN_TEST_TIMEOUT} RUN_SERIAL TRUE LABELS heavy)
endfunction()

bobbin_subdirectories(folders)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*_test.cpp")
  if(sources)
    bobbin_add_test_suite(${folder}_test ${sources})
  endif()
  bobbin_add_optional_subdirectory(${folder})
endforeach()
