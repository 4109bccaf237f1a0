# clang-tidy supplies the symbols when it loads the plugin.
execute_process(COMMAND llvm-config-19 --includedir OUTPUT_VARIABLE llvm_headers OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
add_library(tidy_plugin MODULE skip_system_headers.cpp)
target_include_directories(tidy_plugin SYSTEM PRIVATE "${llvm_headers}")
target_compile_options(tidy_plugin PRIVATE -g0)
set_target_properties(tidy_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
