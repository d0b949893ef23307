# The health service, from the definition that gRPC publishes.
find_path(GRPC_PROTO_DIR grpc/health/v1/health.proto PATH_SUFFIXES share/grpc-proto REQUIRED)
set(health ${CMAKE_CURRENT_BINARY_DIR}/grpc/health/v1/health)
set(health_files ${health}.pb.cc ${health}.pb.h ${health}.grpc.pb.cc ${health}.grpc.pb.h)
add_custom_command(
  OUTPUT ${health_files}
  COMMAND protobuf::protoc --cpp_out=. --grpc_out=.
    --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>
    -I${GRPC_PROTO_DIR} grpc/health/v1/health.proto
  DEPENDS ${GRPC_PROTO_DIR}/grpc/health/v1/health.proto
  VERBATIM)
add_library(fieldstone_health STATIC ${health_files})
# And the messages of the reflection services.
foreach(version IN ITEMS v1 v1alpha)
  set(reflection grpc/reflection/${version}/reflection)
  add_custom_command(
    OUTPUT ${reflection}.pb.cc ${reflection}.pb.h
    COMMAND protobuf::protoc --cpp_out=. -I${GRPC_PROTO_DIR} ${reflection}.proto
    DEPENDS ${GRPC_PROTO_DIR}/${reflection}.proto
    VERBATIM)
  target_sources(fieldstone_health PRIVATE ${reflection}.pb.cc ${reflection}.pb.h)
endforeach()
set_target_properties(fieldstone_health PROPERTIES UNITY_BUILD OFF)
target_compile_options(fieldstone_health PRIVATE ${FIELDSTONE_COLD_CODE})
target_include_directories(fieldstone_health SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(fieldstone_health PUBLIC gRPC::grpc++ protobuf::libprotobuf)

fieldstone_library(fieldstone_rpc DIRECTORIES .
  PUBLIC fieldstone_common fieldstone_services fieldstone_telemetry
  PRIVATE fieldstone_health OpenSSL::SSL absl::base absl::synchronization)
# The installed client library has these objects, and its users must not need those of the server.
get_target_property(sources fieldstone_rpc SOURCES)
set_target_properties(fieldstone_rpc PROPERTIES UNITY_BUILD_MODE GROUP)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP client)
list(FILTER sources INCLUDE REGEX "(application|event_loop|interceptor|reflection|service)\\.cc$")
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP server)

fieldstone_library(fieldstone_admission DIRECTORIES admission PUBLIC fieldstone_rpc)
fieldstone_library(fieldstone_auth DIRECTORIES auth PUBLIC fieldstone_rpc PRIVATE OpenSSL::Crypto)
