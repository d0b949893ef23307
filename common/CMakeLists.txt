fieldstone_library(fieldstone_common
  DIRECTORIES base text schema scoring query shard_api
  PUBLIC fieldstone_messages Threads::Threads spdlog::spdlog absl::flat_hash_map absl::flat_hash_set
    absl::function_ref absl::inlined_vector absl::statusor absl::strings absl::time
  PRIVATE ICU::uc simdjson::simdjson ${STEMMER_LIBRARY})
target_include_directories(fieldstone_common SYSTEM PUBLIC ${XXHASH_INCLUDE_DIR})

fieldstone_library(fieldstone_api DIRECTORIES api PUBLIC fieldstone_common)
fieldstone_library(fieldstone_config DIRECTORIES config
  PUBLIC fieldstone_common
  PRIVATE PkgConfig::YAML)
fieldstone_library(fieldstone_telemetry DIRECTORIES telemetry
  PUBLIC fieldstone_common
  PRIVATE PkgConfig::PROMETHEUS)

target_compile_options(fieldstone_config PRIVATE ${FIELDSTONE_COLD_CODE})

add_subdirectory(rpc)
