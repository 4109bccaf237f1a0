cmake_minimum_required(VERSION 3.25)

file(STRINGS include/bobbin/base/version.hpp version REGEX "^#define BOBBIN_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version . version)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/bobbin/base/version.hpp)
project(bobbin VERSION ${version} DESCRIPTION "Executors, futures and virtual threads for Linux" LANGUAGES CXX)
unset(version)

option(BOBBIN_WERROR "Treat the compiler's warnings as errors" OFF)
option(BOBBIN_BENCHMARKS "Build the benchmarks and their C++ peers" OFF)
option(BOBBIN_INSTALL "Generate the install rules" ${PROJECT_IS_TOP_LEVEL})
set(BOBBIN_SANITIZE "" CACHE STRING "Build with sanitizers: address (ASan and UBSan) or thread")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(BobbinRequirements)
include(GNUInstallDirs)
include(BobbinTargets)
include(BobbinExports)

if(PROJECT_IS_TOP_LEVEL)
  include(BobbinDevelopment)
endif()

add_subdirectory(src)

if(BOBBIN_INSTALL)
  include(BobbinInstall)
endif()

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(tools)
endif()

if(PROJECT_IS_TOP_LEVEL AND BOBBIN_INSTALL)
  include(BobbinDeb)
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  include(GoogleTest)
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()

if(BOBBIN_BENCHMARKS)
  add_subdirectory(bench)
endif()

if(BOBBIN_TIDY_PLUGIN)
  add_subdirectory(scripts/lib/tidy_plugin)
endif()
