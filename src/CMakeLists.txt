# The library is every source file of every layer. A layer that needs more has a CMakeLists.txt of its own.

find_package(Threads REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(fmt REQUIRED)

set(patterns ${BOBBIN_LAYERS})
# A program has to ask for these by name: the first replaces functions of libc, and the others bring OpenSSL.
list(REMOVE_ITEM patterns hooks tls http)
list(TRANSFORM patterns APPEND "/*.cpp")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})

add_library(bobbin ${sources} wiring.cpp)
add_library(bobbin::bobbin ALIAS bobbin)
set_target_properties(bobbin PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

target_compile_features(bobbin PUBLIC cxx_std_20)
target_include_directories(bobbin PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" PRIVATE .)
target_link_libraries(bobbin PUBLIC Threads::Threads PRIVATE $<BUILD_INTERFACE:Boost::headers> fmt::fmt)
set(BOBBIN_CODE_OPTIONS
  -ftls-model=initial-exec      # Finding the current thread is a load, not a call, in a shared library too.
  -fno-semantic-interposition)  # Position-independent code may still inline the library's own functions.
target_compile_options(bobbin PRIVATE ${BOBBIN_WARNINGS} ${BOBBIN_CODE_OPTIONS})
target_compile_options(bobbin PUBLIC "$<$<COMPILE_LANGUAGE:C,CXX>:${BOBBIN_USER_FLAG}>")

# The tests reach inside the library.
if(BUILD_SHARED_LIBS AND NOT (PROJECT_IS_TOP_LEVEL AND BUILD_TESTING))
  bobbin_export_api(bobbin)
endif()

# A sanitized library needs a sanitized program: the headers hold templates, and the runtime must be linked.
target_compile_options(bobbin PUBLIC ${BOBBIN_SANITIZER_FLAGS})
target_link_options(bobbin PUBLIC ${BOBBIN_SANITIZER_FLAGS})

# With CMAKE_UNITY_BUILD, each layer is one unit: names in anonymous namespaces are unique within a layer only.
set_target_properties(bobbin PROPERTIES UNITY_BUILD_MODE GROUP)

foreach(layer IN LISTS BOBBIN_LAYERS)
  set(layer_sources ${sources})
  list(FILTER layer_sources INCLUDE REGEX "/src/${layer}/([^/]*/)?[^/]*$")
  set_source_files_properties(${layer_sources} PROPERTIES UNITY_GROUP ${layer})
  bobbin_add_optional_subdirectory(${layer})
endforeach()
