# Loading gRPC, Protobuf, Abseil and RocksDB as 50 shared libraries takes a third of a short
# command's time. So the program takes them from their archives, where the system has those.
# TLS, compression and the parsers of files stay shared, and get their fixes without a rebuild.

option(FIELDSTONE_STATIC "Link gRPC, Protobuf, Abseil and RocksDB into the program" ON)

# Call it before `program` is given its other libraries. mold takes each symbol from the first
# library that has it, and then leaves out the shared ones that nothing needs.
function(fieldstone_link_archives program)
  # Later releases of gRPC are divided into other libraries.
  if(NOT FIELDSTONE_STATIC OR NOT MOLD OR FIELDSTONE_SANITIZE OR gRPC_VERSION VERSION_GREATER_EQUAL 1.52)
    return()
  endif()
  get_target_property(shared gRPC::grpc LOCATION)
  cmake_path(GET shared PARENT_PATH directory)
  file(GLOB archives ${directory}/libabsl_*.a)
  foreach(name IN ITEMS absl_base address_sorting gflags gpr grpc grpc++ protobuf re2 rocksdb upb)
    if(NOT EXISTS ${directory}/lib${name}.a)
      return()
    endif()
    list(APPEND archives ${directory}/lib${name}.a)
  endforeach()
  target_link_libraries(${program} PRIVATE ${archives} bz2 lz4 snappy)
  target_link_options(${program} PRIVATE LINKER:--as-needed,--gc-sections)

  file(STRINGS ${PROJECT_SOURCE_DIR}/cmake/static-packages.txt packages)
  foreach(package IN LISTS packages)
    install(FILES /usr/share/doc/${package}/copyright DESTINATION share/doc/fieldstone/licenses
      RENAME ${package} COMPONENT program OPTIONAL)
  endforeach()
endfunction()
