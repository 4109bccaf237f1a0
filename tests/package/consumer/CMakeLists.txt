cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(REPOSITORY)
  include(leaks.cmake)
  set(BUILD_TESTING ON)  # This project's tests, which must not bring bobbin's.
  read_settings(settings_before)

  include(FetchContent)
  FetchContent_Declare(bobbin GIT_REPOSITORY "${REPOSITORY}" GIT_TAG main)
  FetchContent_MakeAvailable(bobbin)

  expect_no_leaks("${settings_before}")
elseif(SUBDIRECTORY)
  add_subdirectory("${SUBDIRECTORY}" bobbin)
else()
  find_package(bobbin 0.2 REQUIRED ${COMPONENTS})
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE bobbin::bobbin)
target_compile_options(consumer PRIVATE -Wall -Wextra -Werror)

add_executable(hooked_consumer hooked.cpp)
target_link_libraries(hooked_consumer PRIVATE bobbin::hooks)

add_executable(large_frame large_frame.cpp)
target_link_libraries(large_frame PRIVATE bobbin::bobbin)

if(NOT CMAKE_DISABLE_FIND_PACKAGE_OpenSSL)
  add_executable(secure_consumer secure.cpp)
  target_link_libraries(secure_consumer PRIVATE bobbin::tls)

  add_executable(served_consumer served.cpp)
  target_link_libraries(served_consumer PRIVATE bobbin::http)
endif()
