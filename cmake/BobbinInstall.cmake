# The installed package: the library, its headers, and what find_package(bobbin) and pkg-config read.

include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/bobbin")
get_target_property(BOBBIN_LIBRARY_TYPE bobbin TYPE)

install(TARGETS bobbin bobbin_hooks bobbin_linked_hooks EXPORT bobbin-targets
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/bobbin" TYPE INCLUDE)
install(EXPORT bobbin-targets NAMESPACE bobbin:: DESTINATION "${package_dir}")

# These have a file of their own, so that find_package(bobbin) works where OpenSSL is missing.
if(TARGET bobbin_tls)
  install(TARGETS bobbin_tls bobbin_http EXPORT bobbin-tls-targets)
  install(EXPORT bobbin-tls-targets NAMESPACE bobbin:: DESTINATION "${package_dir}")
endif()

configure_package_config_file("${CMAKE_CURRENT_LIST_DIR}/bobbin-config.cmake.in" bobbin-config.cmake
                              INSTALL_DESTINATION "${package_dir}")
write_basic_package_version_file(bobbin-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/bobbin-config.cmake" "${PROJECT_BINARY_DIR}/bobbin-config-version.cmake"
              "${CMAKE_CURRENT_LIST_DIR}/FindLibdw.cmake"
        DESTINATION "${package_dir}")

include(BobbinPkgConfig)
