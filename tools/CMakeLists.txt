# The bobbin command. All but its entry and its flags is a library, which the tests link too.

find_package(CLI11 CONFIG REQUIRED)
find_package(date CONFIG REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_path(BOBBIN_PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
find_library(BOBBIN_CSV_LIBRARY csv REQUIRED)
find_path(BOBBIN_CSV_INCLUDE_DIR csv.h REQUIRED)

set(entry_sources "${CMAKE_CURRENT_SOURCE_DIR}/bobbin/main.cpp" "${CMAKE_CURRENT_SOURCE_DIR}/bobbin/command_line.cpp")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS "bobbin/*.cpp")
list(REMOVE_ITEM sources ${entry_sources})

# The flame graph's page is part of the command, as a string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS bobbin/profile/flame_graph.html)
file(READ bobbin/profile/flame_graph.html page)
file(CONFIGURE OUTPUT generated/flame_graph_page.inc CONTENT "R\"html(@page@)html\"\n" @ONLY)

add_library(bobbin_subcommands OBJECT ${sources})
target_compile_options(bobbin_subcommands PRIVATE ${BOBBIN_WARNINGS} -g1)
target_include_directories(bobbin_subcommands PUBLIC bobbin "${PROJECT_SOURCE_DIR}/src"
                                              PRIVATE "${BOBBIN_CSV_INCLUDE_DIR}" "${BOBBIN_PROTOZERO_INCLUDE_DIR}"
                                                      "${CMAKE_CURRENT_BINARY_DIR}/generated")
target_link_libraries(bobbin_subcommands PUBLIC bobbin::bobbin fmt::fmt
                                         PRIVATE date::date nlohmann_json::nlohmann_json ZLIB::ZLIB
                                                 "${BOBBIN_CSV_LIBRARY}")

# Headers are most of a file's cost, so each folder is one unit, and its files share their anonymous namespace.
option(BOBBIN_BATCH_TOOLS "Compile the files of the bobbin command in batches" ON)
set_target_properties(bobbin_subcommands PROPERTIES UNITY_BUILD ${BOBBIN_BATCH_TOOLS} UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
endforeach()
if(BOBBIN_SANITIZE)
  target_compile_options(bobbin_subcommands PRIVATE -O0)
endif()

# CLI11 takes several times as long to compile with optimisation, and runs once. The linker keeps the first copy that it
# meets of std::string's members and the like, so this code goes into an archive, which comes after the objects above.
add_library(bobbin_entry STATIC ${entry_sources})
target_compile_options(bobbin_entry PRIVATE ${BOBBIN_WARNINGS} -O0 -g1)
target_link_libraries(bobbin_entry PRIVATE bobbin_subcommands CLI11::CLI11)

add_executable(bobbin_command $<TARGET_OBJECTS:bobbin_subcommands>)
set_target_properties(bobbin_command PROPERTIES OUTPUT_NAME bobbin)
target_link_libraries(bobbin_command PRIVATE bobbin_entry)

if(BOBBIN_INSTALL)
  if(BUILD_SHARED_LIBS)
    file(RELATIVE_PATH to_libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
    set_target_properties(bobbin_command PROPERTIES INSTALL_RPATH "$ORIGIN/${to_libraries}")
  endif()
  install(TARGETS bobbin_command)
  install(FILES gdb/bobbin-gdb.py DESTINATION "${CMAKE_INSTALL_DATADIR}/bobbin")
endif()
