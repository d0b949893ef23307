# What `cmake --install` and `cpack` lay down: the components `program` and `client`.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
set(data ${CMAKE_INSTALL_DATADIR})
set(doc ${CMAKE_INSTALL_DATAROOTDIR}/doc/fieldstone)

install(TARGETS fieldstone)
install(PROGRAMS deploy/make-certificates DESTINATION ${data}/fieldstone)
install(DIRECTORY deploy/monitoring deploy/secured DESTINATION ${data}/fieldstone)
install(DIRECTORY proto/fieldstone/v1 DESTINATION ${data}/fieldstone/proto/fieldstone)
install(FILES ARCHITECTURE.md CHANGELOG.md README.md DESTINATION ${doc})
install(FILES LICENSE DESTINATION ${doc} RENAME copyright)
install(FILES deploy/README.md DESTINATION ${doc}/deploy)
install(DIRECTORY docs examples DESTINATION ${doc}
  REGEX "/(build|node_modules|__pycache__)$" EXCLUDE)

# The units name the program by its whole path, and the prefix can change until installation.
file(GLOB units CONFIGURE_DEPENDS deploy/*.service)
set(unit_directory lib/systemd/system)
install(FILES ${units} DESTINATION ${unit_directory})
string(CONFIGURE [[
  get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
  get_filename_component(bin "@CMAKE_INSTALL_BINDIR@" ABSOLUTE BASE_DIR "${prefix}")
  foreach(unit IN ITEMS @units@)
    file(READ "${unit}" text)
    string(REPLACE "=/usr/local/bin/" "=${bin}/" text "${text}")
    get_filename_component(name "${unit}" NAME)
    file(WRITE "$ENV{DESTDIR}${prefix}/@unit_directory@/${name}" "${text}")
  endforeach()
]] point_units_at_program @ONLY)
install(CODE "${point_units_at_program}")

# Builds all that is installed, and no test.
add_custom_target(installable ALL)

function(fieldstone_completion shell directory name)
  add_custom_command(OUTPUT completion.${shell}
    COMMAND fieldstone completion ${shell} > completion.${shell}
    DEPENDS fieldstone
    VERBATIM)
  target_sources(installable PRIVATE completion.${shell})
  install(FILES ${PROJECT_BINARY_DIR}/completion.${shell} DESTINATION ${data}/${directory} RENAME ${name})
endfunction()
fieldstone_completion(bash bash-completion/completions fieldstone)
fieldstone_completion(fish fish/vendor_completions.d fieldstone.fish)
# Debian's zsh reads the first under /usr, and the second under /usr/local.
fieldstone_completion(zsh zsh/vendor-completions _fieldstone)
install(FILES ${PROJECT_BINARY_DIR}/completion.zsh DESTINATION ${data}/zsh/site-functions
  RENAME _fieldstone)

# The client, as one archive of objects that the program has too. A linker takes from it only what
# is called, so its users need none of the libraries that the servers' objects do.
set(client_parts fieldstone_grpc_client fieldstone_api fieldstone_rpc fieldstone_services fieldstone_messages)
add_library(fieldstone_packaged_client STATIC)
foreach(part IN LISTS client_parts)
  target_sources(fieldstone_packaged_client PRIVATE
    "$<FILTER:$<TARGET_OBJECTS:${part}>,EXCLUDE,/fieldstone/(shard|storage)/v1/|unity_internal>")
endforeach()
add_dependencies(fieldstone_packaged_client ${client_parts})
add_dependencies(installable fieldstone_packaged_client)
set_target_properties(fieldstone_packaged_client PROPERTIES
  EXPORT_NAME client OUTPUT_NAME fieldstone-client LINKER_LANGUAGE CXX)
target_compile_features(fieldstone_packaged_client INTERFACE cxx_std_20)
target_link_libraries(fieldstone_packaged_client
  PUBLIC absl::statusor protobuf::libprotobuf
  PRIVATE absl::base absl::strings absl::synchronization gRPC::grpc++ OpenSSL::SSL spdlog::spdlog)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME client)
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/fieldstone)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Fieldstone)
install(TARGETS fieldstone_packaged_client EXPORT FieldstoneTargets
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${headers})
# The installed headers have public paths, which do not follow the source tree's.
set(FIELDSTONE_CLIENT_HEADERS ${PROJECT_BINARY_DIR}/include)
set(source_paths common/api/client.h clients/cpp/grpc_client.h common/api/retry.h common/rpc/credentials.h)
set(public_paths client/client.h client/grpc_client.h client/retry.h rpc/credentials.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source_paths})
foreach(header IN ZIP_LISTS source_paths public_paths)
  file(READ ${header_0} text)
  foreach(include IN ZIP_LISTS source_paths public_paths)
    string(REPLACE "${include_0}" "${include_1}" text "${text}")
  endforeach()
  file(CONFIGURE OUTPUT ${FIELDSTONE_CLIENT_HEADERS}/${header_1} CONTENT "${text}" @ONLY)
endforeach()
install(DIRECTORY ${FIELDSTONE_CLIENT_HEADERS}/ DESTINATION ${headers})
install(DIRECTORY ${PROJECT_BINARY_DIR}/proto/fieldstone/v1 DESTINATION ${headers}
  FILES_MATCHING PATTERN *.h)
install(EXPORT FieldstoneTargets NAMESPACE Fieldstone:: DESTINATION ${package})
write_basic_package_version_file(FieldstoneConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/FieldstoneConfig.cmake ${PROJECT_BINARY_DIR}/FieldstoneConfigVersion.cmake
  DESTINATION ${package})
