cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(SUBPROJECT)
  set(BUILD_TESTING ON)  # This project's tests, which must not bring bobbin's.
  set(build_type "${CMAKE_BUILD_TYPE}")
  add_subdirectory("${SUBPROJECT}" bobbin)
  if(TARGET bobbin_test_support OR NOT "${CMAKE_BUILD_TYPE}" STREQUAL "${build_type}")
    message(FATAL_ERROR "bobbin brought its tests or its build type into this project")
  endif()
  get_target_property(options bobbin::bobbin INTERFACE_COMPILE_OPTIONS)
  if(options)
    message(FATAL_ERROR "bobbin forces compiler options on its users: ${options}")
  endif()
else()
  find_package(bobbin 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE bobbin::bobbin)
target_compile_options(consumer PRIVATE -Wall -Wextra -Werror)

add_executable(hooked_consumer hooked.cpp)
target_link_libraries(hooked_consumer PRIVATE bobbin::hooks)
