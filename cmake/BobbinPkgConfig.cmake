# A .pc file for each library. Their paths start from their own folder, so an installation can be moved.

block()
  file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  string(JOIN " " common_flags -pthread ${BOBBIN_SANITIZER_FLAGS})

  if(BUILD_SHARED_LIBS)
    set(keep_hooks "--no-as-needed,\${libdir}/libbobbin_hooks.so")
  else()
    set(keep_hooks "--whole-archive,\${libdir}/libbobbin_hooks.a")

    # An archive needs its dependencies with or without --static, so they are not private.
    set(required_packages "fmt libdw")
    set(required_for_tls "libssl libcrypto")
  endif()

  get_target_property(hooks_options bobbin_linked_hooks INTERFACE_LINK_OPTIONS)
  if(hooks_options)
    list(TRANSFORM hooks_options REPLACE "^LINKER:" "-Wl,")
    list(JOIN hooks_options " " hooks_flags)
  endif()

  set(packages bobbin bobbin-hooks)
  if(TARGET bobbin_tls)
    list(APPEND packages bobbin-tls bobbin-http)
  endif()
  foreach(package IN LISTS packages)
    configure_file("${CMAKE_CURRENT_LIST_DIR}/${package}.pc.in" ${package}.pc @ONLY)
    install(FILES "${PROJECT_BINARY_DIR}/${package}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
  endforeach()
endblock()
