# It halves Clang's time over a small batch, and saves GCC almost none.
option(FIELDSTONE_PRECOMPILE "Precompile the outside headers that most sources include" OFF)
if(FIELDSTONE_PRECOMPILE)
  add_compile_options(-pthread)
  file(CONFIGURE OUTPUT precompiled.cc CONTENT "")
  add_library(fieldstone_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cc)
  target_link_libraries(fieldstone_precompiled PRIVATE fieldstone_options spdlog::spdlog)
  target_precompile_headers(fieldstone_precompiled PRIVATE
    <algorithm> <chrono> <condition_variable> <deque> <filesystem> <fstream> <functional> <future>
    <map> <random> <ranges> <set> <shared_mutex> <span> <thread>
    <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h>
    <absl/container/inlined_vector.h> <absl/status/statusor.h> <absl/strings/str_format.h>
    <absl/strings/str_join.h> <absl/strings/str_split.h>
    <google/protobuf/extension_set.h> <google/protobuf/map_entry.h>
    <google/protobuf/map_field_inl.h> <google/protobuf/struct.pb.h>
    <grpcpp/grpcpp.h> <grpcpp/impl/codegen/proto_utils.h> <spdlog/spdlog.h>)
endif()

function(fieldstone_use_precompiled_header target)
  if(FIELDSTONE_PRECOMPILE)
    target_precompile_headers(${target} REUSE_FROM fieldstone_precompiled)
  endif()
endfunction()

# Sets `result` to the C++ sources directly in each of the directories that follow it.
function(fieldstone_list_sources result)
  list(TRANSFORM ARGN APPEND /*.cc OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Adds the static library `name`, of the sources in DIRECTORIES less those in EXCLUDE. PUBLIC and
# PRIVATE are the libraries that it links with.
function(fieldstone_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "DIRECTORIES;EXCLUDE;PUBLIC;PRIVATE")
  fieldstone_list_sources(sources ${arg_DIRECTORIES})
  foreach(excluded IN LISTS arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "/${excluded}$")
  endforeach()
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC fieldstone_options ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  fieldstone_use_precompiled_header(${name})
endfunction()
