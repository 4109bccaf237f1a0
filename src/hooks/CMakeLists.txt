# bobbin::hooks. A program never names a hook that only its libraries call, so the linker is told to keep them all.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS "*.cpp")
add_library(bobbin_hooks ${sources})
set_target_properties(bobbin_hooks PROPERTIES
  EXPORT_NAME hooks_library
  POSITION_INDEPENDENT_CODE ON
  UNITY_BUILD_BATCH_SIZE 0
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  INSTALL_RPATH "$ORIGIN")  # When it is preloaded, nothing else says where libbobbin is.
target_include_directories(bobbin_hooks PRIVATE ..)
target_link_libraries(bobbin_hooks PUBLIC bobbin::bobbin PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(bobbin_hooks PRIVATE
  ${BOBBIN_WARNINGS} ${BOBBIN_CODE_OPTIONS}
  -Wno-ignored-attributes  # libc's functions lose theirs as template arguments.
  # Each of these would rename or define the functions that the hooks define. The compiler passes -Wp options on after
  # the others, so these also undo Fedora's -Wp,-D_FORTIFY_SOURCE.
  -Wp,-U_FORTIFY_SOURCE,-U_FILE_OFFSET_BITS,-U_TIME_BITS)

# The sanitizers call these before they are ready, or unwind them from any instruction.
set_source_files_properties(libc.cpp threads/cancellation_point.cpp threads/thread_handles.cpp PROPERTIES
  COMPILE_OPTIONS -fno-sanitize=all
  SKIP_UNITY_BUILD_INCLUSION ON)

# Link-time optimisation would inline it, or conclude that nothing can unwind from it.
set_property(SOURCE threads/cancellation_point.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-lto)

add_library(bobbin_linked_hooks INTERFACE)
add_library(bobbin::hooks ALIAS bobbin_linked_hooks)
set_target_properties(bobbin_linked_hooks PROPERTIES EXPORT_NAME hooks)
if(BUILD_SHARED_LIBS)
  bobbin_export_hooks(bobbin_hooks)
  target_link_libraries(bobbin_linked_hooks INTERFACE -Wl,--push-state,--no-as-needed bobbin_hooks -Wl,--pop-state)
else()
  target_link_libraries(bobbin_linked_hooks INTERFACE
    "$<LINK_LIBRARY:WHOLE_ARCHIVE,$<BUILD_INTERFACE:bobbin_hooks>$<INSTALL_INTERFACE:bobbin::hooks_library>>")
endif()

# TSan's runtime has guards for static initializers that cannot be replaced, and that block the carrier.
if(BOBBIN_SANITIZE STREQUAL "thread")
  target_link_options(bobbin_linked_hooks INTERFACE
    LINKER:--wrap=__cxa_guard_acquire,--wrap=__cxa_guard_release,--wrap=__cxa_guard_abort)
endif()
