# Builds `target` from what protoc generates for FILES: their messages, or with SERVICES their
# gRPC services. The two are apart so that most of the code never sees a gRPC header.
function(fieldstone_protos target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SERVICES" "" "FILES")
  set(out ${CMAKE_CURRENT_BINARY_DIR})
  if(arg_SERVICES)
    set(suffix grpc.pb)
    set(generator --grpc_out=${out} --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  else()
    set(suffix pb)
    set(generator --cpp_out=${out})
  endif()
  add_library(${target} STATIC)
  # In a unity build, the two file-local names that every generated file has get a suffix.
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD_MODE GROUP
    UNITY_BUILD_UNIQUE_ID FIELDSTONE_SOURCE_ID
    UNITY_BUILD_CODE_BEFORE_INCLUDE [[
#define FIELDSTONE_JOIN(name, id) name##id
#define FIELDSTONE_SUFFIXED(name, id) FIELDSTONE_JOIN(name, id)
#define schemas FIELDSTONE_SUFFIXED(schemas, FIELDSTONE_SOURCE_ID)
#define file_default_instances FIELDSTONE_SUFFIXED(file_default_instances, FIELDSTONE_SOURCE_ID)]])
  foreach(file IN LISTS arg_FILES)
    add_custom_command(
      OUTPUT ${out}/${file}.${suffix}.cc ${out}/${file}.${suffix}.h
      COMMAND protobuf::protoc ${generator} -I${CMAKE_CURRENT_SOURCE_DIR} ${file}.proto
      DEPENDS ${file}.proto
      VERBATIM)
    target_sources(${target} PRIVATE ${out}/${file}.${suffix}.cc ${out}/${file}.${suffix}.h)
    list(APPEND headers ${out}/${file}.${suffix}.h)
    # The installed client library takes only the public group.
    set(group public)
    if(file MATCHES "/(shard|storage)/")
      set(group internal)
    endif()
    set_source_files_properties(${out}/${file}.${suffix}.cc PROPERTIES UNITY_GROUP ${group})
  endforeach()
  # Without a target of its own, protoc would wait until the libraries that `target` links are built.
  add_custom_target(${target}_headers DEPENDS ${headers})
  add_dependencies(${target} ${target}_headers)
  target_include_directories(${target} SYSTEM PUBLIC ${out})
endfunction()

set(with_services
  fieldstone/v1/backup
  fieldstone/v1/collection
  fieldstone/v1/document
  fieldstone/v1/search
  fieldstone/v1/status)

fieldstone_protos(fieldstone_messages FILES
  ${with_services}
  fieldstone/errors/v1/error_details
  fieldstone/v1/filter
  fieldstone/v1/profile
  fieldstone/v1/relevance
  fieldstone/shard/v1/catalog
  fieldstone/shard/v1/marks
  fieldstone/shard/v1/plan
  fieldstone/shard/v1/shard
  fieldstone/shard/v1/shard_backup
  fieldstone/storage/v1/generation
  fieldstone/storage/v1/log
  fieldstone/storage/v1/storage)
target_link_libraries(fieldstone_messages PUBLIC protobuf::libprotobuf)

fieldstone_protos(fieldstone_services SERVICES FILES ${with_services})
target_link_libraries(fieldstone_services PUBLIC fieldstone_messages gRPC::grpc++)
# Stubs only forward to gRPC.
target_compile_options(fieldstone_services PRIVATE ${FIELDSTONE_COLD_CODE})

# For the tests' stand-ins for a shard. The product calls shards without generated stubs.
fieldstone_protos(fieldstone_shard_service SERVICES FILES fieldstone/shard/v1/shard)
target_link_libraries(fieldstone_shard_service PUBLIC fieldstone_messages gRPC::grpc++)
target_compile_options(fieldstone_shard_service PRIVATE ${FIELDSTONE_COLD_CODE})
