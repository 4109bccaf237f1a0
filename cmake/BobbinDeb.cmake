# The Debian package that cpack builds: everything that is installed, under /usr.

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "bobbin's maintainers" CACHE STRING "The Maintainer field of the Debian package")
set(CPACK_PACKAGE_DESCRIPTION "The C++20 library, its headers, and the command that looks inside a running program.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)

# Fixed, so that they do not depend on the builder's umask.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

# dpkg-shlibdeps finds what the command and any shared library load. It cannot see what a program needs to link an
# archive. libbz2-dev is for pkg-config --static: libdw.pc names it, and libdw-dev does not bring it.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(NOT BUILD_SHARED_LIBS)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libbz2-dev, libdw-dev, libfmt-dev")
  if(TARGET bobbin_tls)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libssl-dev")
  endif()
endif()

include(CPack)
