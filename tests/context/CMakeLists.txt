foreach(model IN ITEMS initial-exec global-dynamic)
  add_library(plugin-${model} MODULE programs/plugin.cpp)
  target_compile_options(plugin-${model} PRIVATE -ftls-model=${model})
  add_dependencies(context_test plugin-${model})
endforeach()
target_compile_definitions(context_test PRIVATE "PROGRAM_FOLDER=\"${CMAKE_CURRENT_BINARY_DIR}\"")
target_link_libraries(context_test PRIVATE ${CMAKE_DL_LIBS})

# A sanitizer is the allocator, and an emulator would preload a library into itself.
if(BOBBIN_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()

bobbin_add_program(busy_heap programs/busy_heap.cpp)
bobbin_add_program(hooked_busy_heap programs/busy_heap.cpp)
target_link_libraries(hooked_busy_heap PRIVATE bobbin::hooks)
add_dependencies(context_test busy_heap hooked_busy_heap)

function(add_context_test name)
  add_test(NAME Context.${name} COMMAND ${ARGN})
  set_tests_properties(Context.${name} PROPERTIES TIMEOUT ${BOBBIN_TEST_TIMEOUT} LABELS context_test)
endfunction()

bobbin_add_program(priority_mutex programs/priority_mutex.cpp)
add_dependencies(context_test priority_mutex)
add_context_test(priority_mutex_without_the_hooks $<TARGET_FILE:priority_mutex>)

# Only a machine that the tests were set up on is sure to have these. The roots of scripts/matrix have fewer packages.
foreach(allocator IN ITEMS jemalloc tcmalloc_minimal mimalloc)
  find_library(ALLOCATOR_${allocator} ${allocator})
  if(ALLOCATOR_${allocator})
    foreach(program IN ITEMS busy_heap hooked_busy_heap)
      add_context_test(${program}_under_${allocator} env "LD_PRELOAD=${ALLOCATOR_${allocator}}" $<TARGET_FILE:${program}>)
    endforeach()
  endif()
endforeach()

if(ALLOCATOR_jemalloc)
  foreach(program IN ITEMS jemalloc_cache hooked_jemalloc_cache)
    bobbin_add_program(${program} programs/jemalloc_cache.cpp)
    target_link_libraries(${program} PRIVATE ${CMAKE_DL_LIBS})
    add_dependencies(context_test ${program})
    add_context_test(${program} env BOBBIN_CONTEXT=switched "LD_PRELOAD=${ALLOCATOR_jemalloc}" $<TARGET_FILE:${program}>)
  endforeach()
  add_context_test(jemalloc_cache_without_tcache env BOBBIN_CONTEXT=switched MALLOC_CONF=tcache:false
                   "LD_PRELOAD=${ALLOCATOR_jemalloc}" $<TARGET_FILE:jemalloc_cache>)
  target_link_libraries(hooked_jemalloc_cache PRIVATE bobbin::hooks)
endif()

# valgrind 3.19 cannot read the debug information that clang writes.
find_program(VALGRIND valgrind)
if(VALGRIND AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  foreach(program IN ITEMS busy_heap hooked_busy_heap)
    add_context_test(${program}_under_valgrind
                     "${VALGRIND}" --quiet --error-exitcode=9 --leak-check=full --show-leak-kinds=definite
                     --errors-for-leak-kinds=definite $<TARGET_FILE:${program}>)
  endforeach()
endif()
