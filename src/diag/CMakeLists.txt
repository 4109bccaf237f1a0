find_package(Libdw REQUIRED GLOBAL)
target_link_libraries(bobbin PRIVATE Libdw::Libdw)
target_compile_definitions(bobbin PRIVATE BOBBIN_VERSION="${PROJECT_VERSION}")
