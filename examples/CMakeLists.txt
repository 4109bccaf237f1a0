# Each source file here is a program, and running it is a test. A larger example is a folder with a CMakeLists.txt.

file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  bobbin_add_program(example_${name} "${source}")
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  add_test(NAME Example.${name} COMMAND example_${name})
  set_tests_properties(Example.${name} PROPERTIES TIMEOUT ${BOBBIN_TEST_TIMEOUT})
endforeach()

bobbin_subdirectories(folders)
foreach(folder IN LISTS folders)
  bobbin_add_optional_subdirectory(${folder})
endforeach()
