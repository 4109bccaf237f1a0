# Tests as a user of bobbin would write them, with nothing of the project's own support.
find_package(GTest CONFIG REQUIRED)

bobbin_add_program(example_tests example_tests.cpp)
target_link_libraries(example_tests PRIVATE GTest::gtest GTest::gtest_main)
target_compile_options(example_tests PRIVATE -O0)
add_test(NAME Example.testing COMMAND example_tests)
set_tests_properties(Example.testing PROPERTIES TIMEOUT ${BOBBIN_TEST_TIMEOUT})
