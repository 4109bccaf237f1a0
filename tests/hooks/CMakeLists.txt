# The same objects are linked in each of the ways that a program can have the hooks.

# A library that knows nothing of bobbin: linked, loaded at run time, and fortified.
add_library(linked_library SHARED library/reader.cpp library/slow_protocol.cpp library/slow_resolver.cpp)
add_library(loaded_library MODULE library/reader.cpp)
add_library(slow_plugin MODULE library/slow_plugin.cpp)
add_library(fortified_library MODULE library/reader.cpp)
target_compile_options(fortified_library PRIVATE -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)

file(GLOB script_sources CONFIGURE_DEPENDS "script/*.cpp")
add_library(script_objects OBJECT ${script_sources})
target_compile_options(script_objects PRIVATE ${BOBBIN_WARNINGS} -O0 -U_FORTIFY_SOURCE)
target_include_directories(script_objects PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(script_objects PUBLIC bobbin::bobbin)
set_target_properties(script_objects PROPERTIES UNITY_BUILD ${BOBBIN_BATCH_TESTS})

function(link_program name objects)
  add_executable(${name} $<TARGET_OBJECTS:${objects}>)
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

link_program(plain_script script_objects bobbin::bobbin)
link_program(hooked_script script_objects bobbin::hooks)

# Shared hooks have to come before the library's own getaddrinfo() and connect(), which stand in for libc's.
target_link_libraries(hooks_test
  PRIVATE bobbin::hooks $<$<BOOL:${BUILD_SHARED_LIBS}>:bobbin_hooks> linked_library ${CMAKE_DL_LIBS})
target_compile_definitions(hooks_test PRIVATE "PROGRAM_FOLDER=\"${CMAKE_CURRENT_BINARY_DIR}\"")
add_dependencies(hooks_test plain_script hooked_script loaded_library fortified_library slow_plugin)

add_test(NAME Hooks.TheLibraryAloneReplacesNothing
         COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}" "-DLIBRARY=$<TARGET_FILE:bobbin>"
                 "-DHOOKS=$<TARGET_FILE:bobbin_hooks>" -P "${CMAKE_CURRENT_SOURCE_DIR}/check_names.cmake")

# TSan's interceptors would come first, and cannot be left for another stack.
if(BUILD_SHARED_LIBS OR BOBBIN_SANITIZE STREQUAL "thread")
  return()
endif()

add_library(shared_bobbin SHARED $<TARGET_OBJECTS:bobbin>)
target_link_libraries(shared_bobbin PRIVATE bobbin::bobbin)  # for what that depends on
add_library(shared_hooks SHARED $<TARGET_OBJECTS:bobbin_hooks>)
target_link_libraries(shared_hooks PUBLIC shared_bobbin)
bobbin_export_hooks(shared_hooks)
target_link_options(shared_bobbin INTERFACE ${BOBBIN_SANITIZER_FLAGS})
set(keep_all -Wl,--no-as-needed)

# The archive that bobbin_test_support brings comes last, and so adds nothing.
link_program(shared_test hooks_test ${keep_all} shared_hooks shared_bobbin linked_library bobbin_test_support)
link_program(preloaded_test hooks_test shared_bobbin linked_library bobbin_test_support)
set(discovery DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 TEST_FILTER "HookScenario.*")
gtest_discover_tests(shared_test ${discovery} TEST_PREFIX Shared. PROPERTIES TIMEOUT ${BOBBIN_TEST_TIMEOUT})
set(preload "LD_PRELOAD=${CMAKE_CURRENT_BINARY_DIR}/libshared_hooks.so")
gtest_discover_tests(preloaded_test ${discovery} TEST_PREFIX Preloaded.
                     PROPERTIES TIMEOUT ${BOBBIN_TEST_TIMEOUT} ENVIRONMENT "${preload}")

# A sanitizer is the allocator, and the first to define each function.
if(BOBBIN_SANITIZE)
  return()
endif()

bobbin_add_program(fork_behind_a_lock programs/fork_behind_a_lock.cpp)
target_link_libraries(fork_behind_a_lock PRIVATE bobbin::hooks)
add_test(NAME Hooks.TwoForksParkInALibrarysPrepareHandler COMMAND fork_behind_a_lock)
set_tests_properties(Hooks.TwoForksParkInALibrarysPrepareHandler PROPERTIES TIMEOUT ${BOBBIN_TEST_TIMEOUT} LABELS hooks_test)

bobbin_add_program(inherited_connection programs/inherited_connection.cpp)
target_link_libraries(inherited_connection PRIVATE bobbin::hooks)
if(NOT CMAKE_CROSSCOMPILING)  # Under an emulator, a program cannot start itself.
  add_test(NAME Hooks.AStopLeavesAnInheritedConnectionAlone COMMAND inherited_connection)
  set_tests_properties(Hooks.AStopLeavesAnInheritedConnectionAlone PROPERTIES TIMEOUT ${BOBBIN_TEST_TIMEOUT} LABELS hooks_test)
endif()

# Whatever has the label of hooks_test is built with it, since scripts/matrix picks tests and targets by that name.
add_dependencies(hooks_test fork_behind_a_lock inherited_connection)

add_library(malloc_objects OBJECT programs/contend_on_malloc.cpp)
target_compile_options(malloc_objects PRIVATE ${BOBBIN_WARNINGS} -O0)
target_link_libraries(malloc_objects PUBLIC bobbin::bobbin)
find_library(JEMALLOC jemalloc REQUIRED)
link_program(jemalloc_before_hooks malloc_objects ${keep_all} ${JEMALLOC} shared_hooks)
link_program(jemalloc_after_hooks malloc_objects ${keep_all} shared_hooks ${JEMALLOC})
link_program(jemalloc_with_static_hooks malloc_objects ${keep_all} bobbin::hooks ${JEMALLOC})
foreach(program IN ITEMS jemalloc_before_hooks jemalloc_after_hooks jemalloc_with_static_hooks)
  add_test(NAME Hooks.${program} COMMAND ${program})
  set_tests_properties(Hooks.${program} PROPERTIES
    TIMEOUT ${BOBBIN_TEST_TIMEOUT} ENVIRONMENT "MALLOC_CONF=narenas:1,tcache:false,background_thread:true;BOBBIN_RECORD=${CMAKE_CURRENT_BINARY_DIR}/${program}.json")
endforeach()

# expect_report(NAME PATTERN COMMAND...)
# The shell keeps an abort from failing the test by itself.
function(expect_report name pattern)
  add_test(NAME Hooks.${name} COMMAND sh -c "\"$@\"; echo" sh ${ARGN})
  set_tests_properties(Hooks.${name} PROPERTIES TIMEOUT ${BOBBIN_TEST_TIMEOUT} PASS_REGULAR_EXPRESSION "${pattern}")
endfunction()

add_library(hooked_library SHARED library/reader.cpp)
target_link_libraries(hooked_library PRIVATE ${keep_all} shared_hooks)
link_program(transitive_script script_objects ${keep_all} hooked_library shared_bobbin)
expect_report(ATransitiveLinkIsReported "loaded after libc.*Link bobbin::hooks to the program"
              $<TARGET_FILE:transitive_script> thread sleeps)

link_program(hiding_script script_objects bobbin::hooks -Wl,--exclude-libs,ALL)
expect_report(HiddenHooksAreReported "does not export the hooks.*--exclude-libs" $<TARGET_FILE:hiding_script> thread sleeps)

expect_report(PreloadingOverAStaticBobbinIsReported "a copy of bobbin of its own.*shared libbobbin"
              env "${preload}" $<TARGET_FILE:plain_script> virtual sleeps)

add_library(locking_allocator SHARED library/locking_allocator.cpp)
bobbin_add_program(wait_in_allocator programs/wait_in_allocator.cpp)
target_link_libraries(wait_in_allocator PRIVATE bobbin::hooks locking_allocator)
expect_report(AnAllocatorsLockPinsAndSaysSo "pinned by a lock of the allocator" $<TARGET_FILE:wait_in_allocator>)

find_library(STATIC_JEMALLOC libjemalloc_pic.a REQUIRED)
link_program(jemalloc_in_program malloc_objects bobbin::hooks ${STATIC_JEMALLOC} m)
expect_report(AnAllocatorInTheProgramIsReported "defines malloc itself.*shared library.*finished"
              $<TARGET_FILE:jemalloc_in_program>)
