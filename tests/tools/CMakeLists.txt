find_package(nlohmann_json CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

target_link_libraries(tools_test PRIVATE bobbin_subcommands nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_include_directories(tools_test PRIVATE "${BOBBIN_PROTOZERO_INCLUDE_DIR}")
target_compile_definitions(tools_test PRIVATE
  BOBBIN_COMMAND="$<TARGET_FILE:bobbin_command>"
  SAMPLE_PROFILE="${PROJECT_SOURCE_DIR}/examples/profiles/bursty.csv")
add_dependencies(tools_test bobbin_command)
