target_link_libraries(tools_test PRIVATE bobbin_subcommands)
target_compile_definitions(tools_test PRIVATE
  BOBBIN_COMMAND="$<TARGET_FILE:bobbin_command>"
  SAMPLE_PROFILE="${PROJECT_SOURCE_DIR}/examples/profiles/bursty.csv")
add_dependencies(tools_test bobbin_command)
