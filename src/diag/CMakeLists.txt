find_package(Libdw REQUIRED GLOBAL)
target_link_libraries(bobbin PRIVATE Libdw::Libdw)
