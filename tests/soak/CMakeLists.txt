# The fault build, which docs/faults.md describes. It changes the library itself, so it has a build folder of its own.

option(BOBBIN_FAULTS "Build the library with injected delays and failures, for scripts/soak" OFF)
if(NOT BOBBIN_FAULTS AND NOT BOBBIN_TIDY_PLUGIN)
  return()
endif()

add_library(soak_allocator SHARED faults/allocator/allocator.cpp)
target_include_directories(soak_allocator PRIVATE ..)
target_compile_features(soak_allocator PUBLIC cxx_std_20)
target_compile_options(soak_allocator PRIVATE ${BOBBIN_WARNINGS} -fno-builtin -ftls-model=initial-exec)

file(GLOB fault_sources CONFIGURE_DEPENDS "faults/*.cpp")
add_library(soak_faults OBJECT ${fault_sources})
target_include_directories(soak_faults PUBLIC .. PRIVATE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
target_compile_options(soak_faults PRIVATE ${BOBBIN_WARNINGS})
target_link_libraries(soak_faults PUBLIC soak_allocator)
target_link_options(soak_faults INTERFACE
  LINKER:--wrap=mmap,--wrap=madvise,--wrap=mprotect
  LINKER:--wrap=_ZN6bobbin6detail14allocate_blockEm,--wrap=_ZN6bobbin6detail10free_blockEPvm)

file(GLOB soak_sources CONFIGURE_DEPENDS "*.cpp" "load/*.cpp")
bobbin_add_program(soak ${soak_sources})
target_link_libraries(soak PRIVATE soak_faults bobbin::hooks)
target_include_directories(soak PRIVATE "${PROJECT_SOURCE_DIR}/src")
set_target_properties(soak PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

file(GLOB regression_sources CONFIGURE_DEPENDS "regressions/*.cpp")
bobbin_add_program(regression_test ${regression_sources} report.cpp)
target_link_libraries(regression_test PRIVATE soak_faults GTest::gtest_main)
target_compile_options(regression_test PRIVATE -O0)

if(BOBBIN_FAULTS)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR BOBBIN_SANITIZE OR BUILD_SHARED_LIBS)
    message(FATAL_ERROR "BOBBIN_FAULTS needs clang, a static library and no sanitizer")
  endif()
  # ThreadSanitizer is used only to turn each atomic operation into a call, which faults/atomics.cpp defines.
  target_compile_options(bobbin
    PUBLIC -fsanitize=thread "SHELL:-mllvm -tsan-instrument-memory-accesses=0"
           "SHELL:-mllvm -tsan-instrument-func-entry-exit=0" "SHELL:-mllvm -tsan-instrument-memintrinsics=0")
  foreach(library IN ITEMS bobbin bobbin_hooks)
    target_compile_options(${library} PRIVATE "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/faults/prelude.hpp")
  endforeach()
endif()
