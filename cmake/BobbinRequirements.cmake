# Refuses, with the reason, a system on which bobbin would not build or would not be right.

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR "bobbin runs on Linux only, not on ${CMAKE_SYSTEM_NAME}")
endif()

include(CheckCXXSourceCompiles)

# bobbin_require(NAME CONDITION REASON...)
# CONDITION is for the preprocessor. A failure is not cached, so that configuring again with other flags works.
function(bobbin_require name condition)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  get_directory_property(parent_options COMPILE_OPTIONS)
  list(FILTER parent_options INCLUDE REGEX "^-stdlib=")
  list(JOIN parent_options " " CMAKE_REQUIRED_FLAGS)
  check_cxx_source_compiles("#include <cstdlib>\n#if !(${condition})\n#error unmet\n#endif" ${name})
  if(NOT ${name})
    unset(${name} CACHE)
    message(FATAL_ERROR ${ARGN})
  endif()
endfunction()

bobbin_require(BOBBIN_HAS_PROCESSOR "(defined __x86_64__ || defined __aarch64__) && defined __LP64__"
  "bobbin switches stacks on 64-bit x86 and AArch64 only, and the compiler targets neither")
bobbin_require(BOBBIN_HAS_GLIBC "__GLIBC__ * 1000 + __GLIBC_MINOR__ >= 2034"
  "bobbin needs glibc 2.34 or later: it relies on the layout of glibc's locks, and on threads being part of libc")
bobbin_require(BOBBIN_HAS_LIBSTDCXX "defined __GLIBCXX__"
  "bobbin needs libstdc++, and cannot use libc++: it relies on how libstdc++ keeps exceptions and std::call_once. "
  "clang works with libstdc++: remove -stdlib=libc++, or pass -stdlib=libstdc++")
