find_package(nlohmann_json CONFIG REQUIRED)

# A program that gets stuck in whichever way it is told to. Unlike the tests it is optimised, as users' programs are.
bobbin_add_program(stuck_program stuck_program.cpp monitored_scenes.cpp slow_scenes.cpp)
target_include_directories(stuck_program PRIVATE .. "${PROJECT_SOURCE_DIR}/src")

add_executable(stuck_program_with_hooks $<TARGET_OBJECTS:stuck_program>)
target_link_libraries(stuck_program_with_hooks PRIVATE bobbin::hooks)

set_target_properties(diag_test PROPERTIES UNITY_BUILD_BATCH_SIZE 0)  # Its headers cost more than its tests.
add_dependencies(diag_test stuck_program stuck_program_with_hooks bobbin_command)
target_link_libraries(diag_test PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(diag_test PRIVATE
  STUCK_PROGRAM="$<TARGET_FILE:stuck_program>"
  STUCK_PROGRAM_WITH_HOOKS="$<TARGET_FILE:stuck_program_with_hooks>"
  BOBBIN_COMMAND="$<TARGET_FILE:bobbin_command>"
  GDB_SCRIPT="${PROJECT_SOURCE_DIR}/tools/gdb/bobbin-gdb.py")
target_compile_definitions(diag_test PRIVATE "$<$<CONFIG:Debug,RelWithDebInfo>:HAS_DEBUG_TYPES>")
