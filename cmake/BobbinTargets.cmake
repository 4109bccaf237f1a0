# What every target of the project shares: the layers, the warnings and the sanitizers.

file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/layers.txt" BOBBIN_LAYERS REGEX "^[a-z]")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/layers.txt")

# Seconds that one test may take. Cross-built tests run on an emulator.
if(CMAKE_CROSSCOMPILING)
  set(BOBBIN_TEST_TIMEOUT 900)
else()
  set(BOBBIN_TEST_TIMEOUT 120)
endif()

set(BOBBIN_WARNINGS
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wimplicit-fallthrough -Wnon-virtual-dtor
    -Wold-style-cast -Woverloaded-virtual -Wundef)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  list(APPEND BOBBIN_WARNINGS -Wduplicated-cond -Wlogical-op)
else()
  # Clang's -Wconversion implies -Wsign-conversion and GCC's does not. This way the two agree.
  list(APPEND BOBBIN_WARNINGS -Wno-sign-conversion -Wthread-safety)
endif()
if(BOBBIN_WERROR)
  list(APPEND BOBBIN_WARNINGS -Werror)
endif()

# The one flag that reaches users' code. Without it a large frame steps over the guard, into another thread's stack.
set(BOBBIN_USER_FLAG -fstack-clash-protection)

if(BOBBIN_SANITIZE STREQUAL "address")
  # The vptr check opens a pipe, and so reports valid objects once a process has run out of descriptors.
  set(BOBBIN_SANITIZER_FLAGS
      -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=undefined -fno-omit-frame-pointer)
elseif(BOBBIN_SANITIZE STREQUAL "thread")
  set(BOBBIN_SANITIZER_FLAGS -fsanitize=thread -fno-omit-frame-pointer)
elseif(BOBBIN_SANITIZE)
  message(FATAL_ERROR "BOBBIN_SANITIZE is '${BOBBIN_SANITIZE}': expected address, thread or nothing")
endif()

# bobbin_add_program(NAME SOURCE...)
# An executable that uses bobbin, built with the project's warnings. The sanitizers come with the library.
function(bobbin_add_program name)
  add_executable(${name} ${ARGN})
  target_compile_options(${name} PRIVATE ${BOBBIN_WARNINGS})
  target_link_libraries(${name} PRIVATE bobbin::bobbin)
  if(ARGC EQUAL 2)  # A unity build would include the one file, and GCC would warn as it does of a header.
    set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  endif()
endfunction()

# bobbin_add_library(NAME)
# The target bobbin::NAME, a library of the sources in the current folder. A subproject builds it only if it is used.
function(bobbin_add_library name)
  file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
  add_library(bobbin_${name} ${sources})
  add_library(bobbin::${name} ALIAS bobbin_${name})
  set_target_properties(bobbin_${name} PROPERTIES
    EXPORT_NAME ${name}
    POSITION_INDEPENDENT_CODE ON
    UNITY_BUILD_BATCH_SIZE 0
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    INSTALL_RPATH "$ORIGIN")
  if(NOT PROJECT_IS_TOP_LEVEL AND NOT BOBBIN_INSTALL)
    set_target_properties(bobbin_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  target_include_directories(bobbin_${name} PRIVATE ..)
  target_link_libraries(bobbin_${name} PUBLIC bobbin::bobbin)
  target_compile_options(bobbin_${name} PRIVATE ${BOBBIN_WARNINGS} ${BOBBIN_CODE_OPTIONS})
  if(BUILD_SHARED_LIBS AND NOT (PROJECT_IS_TOP_LEVEL AND BUILD_TESTING))
    bobbin_export_public_names(bobbin_${name})
  endif()
endfunction()

# bobbin_subdirectories(OUT)
# Sets OUT to the names of the folders in the current source directory.
function(bobbin_subdirectories out)
  file(GLOB entries RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS "*")
  set(folders "")
  foreach(entry IN LISTS entries)
    if(IS_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/${entry}")
      list(APPEND folders "${entry}")
    endif()
  endforeach()
  set(${out} "${folders}" PARENT_SCOPE)
endfunction()

# bobbin_add_optional_subdirectory(FOLDER)
# Adds FOLDER if it has a CMakeLists.txt. The glob makes the build notice one that appears later.
function(bobbin_add_optional_subdirectory folder)
  file(GLOB lists CONFIGURE_DEPENDS "${folder}/CMakeLists.txt")
  if(lists)
    add_subdirectory("${folder}")
  endif()
endfunction()
