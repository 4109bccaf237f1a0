cmake_minimum_required(VERSION 3.25)
project(bobbin VERSION 0.1.0 DESCRIPTION "Executors, futures and virtual threads for Linux" LANGUAGES CXX)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR "bobbin runs on Linux only, not on ${CMAKE_SYSTEM_NAME}")
endif()

option(BOBBIN_WERROR "Treat the compiler's warnings as errors" OFF)
option(BOBBIN_BENCHMARKS "Build the benchmarks and their C++ peers" OFF)
option(BOBBIN_INSTALL "Generate the install rules" ${PROJECT_IS_TOP_LEVEL})
set(BOBBIN_SANITIZE "" CACHE STRING "Build with sanitizers: address (ASan and UBSan) or thread")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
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
