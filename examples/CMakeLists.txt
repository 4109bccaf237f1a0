# Each source file here is a program, and running it is a test. A larger example is a folder with a CMakeLists.txt.

if(BOBBIN_SANITIZE STREQUAL "thread")
  set(arguments_of_ten_thousand_tasks 200)  # TSan spends most of a megabyte on each thread.
endif()

file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  bobbin_add_program(example_${name} "${source}")
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  add_test(NAME Example.${name} COMMAND example_${name} ${arguments_of_${name}})
  set_tests_properties(Example.${name} PROPERTIES TIMEOUT ${BOBBIN_TEST_TIMEOUT})
endforeach()

find_package(Boost 1.81 CONFIG REQUIRED)
target_link_libraries(example_asio_loop PRIVATE Boost::headers)
target_link_libraries(example_child_with_limit PRIVATE bobbin::hooks)
target_link_libraries(example_hooked_read PRIVATE bobbin::hooks)

bobbin_subdirectories(folders)
foreach(folder IN LISTS folders)
  bobbin_add_optional_subdirectory(${folder})
endforeach()
