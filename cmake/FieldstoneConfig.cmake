# What find_package(Fieldstone) reads. It defines the target Fieldstone::client.
include(CMakeFindDependencyMacro)

find_dependency(absl CONFIG)
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_dependency(Protobuf MODULE)
endif()
find_dependency(gRPC CONFIG)
find_dependency(OpenSSL 3)
find_dependency(spdlog CONFIG)

include(${CMAKE_CURRENT_LIST_DIR}/FieldstoneTargets.cmake)
