# Defaults for a build of bobbin itself. A project that adds bobbin as a subdirectory never sees them.

option(BUILD_TESTING "Build the tests and the examples" ON)
option(BOBBIN_FUZZERS "Define the programs that scripts/fuzz builds with clang" OFF)
option(BOBBIN_TIDY_PLUGIN "Build the plugin that scripts/lint gives to clang-tidy" OFF)

include(BobbinClients)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  find_program(BOBBIN_CCACHE ccache)
  if(BOBBIN_CCACHE)
    set(CMAKE_CXX_COMPILER_LAUNCHER "${BOBBIN_CCACHE}")
  endif()
endif()
