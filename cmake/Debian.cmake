# Has `cpack` make the Debian packages fieldstone and libfieldstone-dev.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME fieldstone)
set(CPACK_PACKAGE_CONTACT "The Fieldstone maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Fast, exact BM25F search, embedded or sharded over gRPC")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# So that the install rules see the real prefix, and not the staging directory.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)

set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME fieldstone)
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION "The command line, the servers and their systemd units.")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_RECOMMENDS "ca-certificates, openssl")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_CONTROL_EXTRA)
foreach(script IN ITEMS postinst postrm)
  configure_file(cmake/debian/reload-units debian/${script} COPYONLY)
  list(APPEND CPACK_DEBIAN_PROGRAM_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/debian/${script})
endforeach()

set(CPACK_DEBIAN_CLIENT_PACKAGE_NAME libfieldstone-dev)
set(CPACK_DEBIAN_CLIENT_DESCRIPTION "The C++ client: headers, static library and CMake package.")
set(CPACK_DEBIAN_CLIENT_PACKAGE_SECTION libdevel)
# gRPC's CMake files also insist on its compiler plugins, and on the libraries that it uses.
string(JOIN ", " CPACK_DEBIAN_CLIENT_PACKAGE_DEPENDS
  libabsl-dev libc-ares-dev libgrpc++-dev libprotobuf-dev libre2-dev libspdlog-dev libssl-dev
  pkgconf protobuf-compiler-grpc zlib1g-dev)

include(CPack)
