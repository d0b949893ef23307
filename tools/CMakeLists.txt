fieldstone_library(fieldstone_embedded DIRECTORIES embedded
  PUBLIC fieldstone_shard
  PRIVATE fieldstone_broker fieldstone_shard_server)
fieldstone_library(fieldstone_copy DIRECTORIES copy
  PUBLIC fieldstone_api
  PRIVATE fieldstone_indexer)
fieldstone_library(fieldstone_backup DIRECTORIES backup
  PUBLIC fieldstone_api fieldstone_copy fieldstone_embedded
  PRIVATE fieldstone_broker RocksDB::rocksdb-shared)
fieldstone_library(fieldstone_loadgen DIRECTORIES loadgen
  PUBLIC fieldstone_api fieldstone_rpc
  PRIVATE fieldstone_indexer)
fieldstone_library(fieldstone_relevance DIRECTORIES relevance
  PUBLIC fieldstone_api
  PRIVATE fieldstone_indexer absl::str_format)

fieldstone_library(fieldstone_static_export DIRECTORIES static_export
  PUBLIC fieldstone_api
  PRIVATE fieldstone_indexer ICU::uc ZLIB::ZLIB absl::str_format)
fieldstone_embed(fieldstone_static_export ${CMAKE_CURRENT_SOURCE_DIR}/static_export/web
  tools/static_export/web_files.h fieldstone::static_search::WebFiles)

fieldstone_library(fieldstone_cli DIRECTORIES cli
  EXCLUDE main.cc
  PUBLIC fieldstone_backup fieldstone_copy fieldstone_embedded fieldstone_indexer fieldstone_loadgen
    fieldstone_relevance
  PRIVATE fieldstone_broker fieldstone_grpc_client fieldstone_http
    fieldstone_replication fieldstone_static_export CLI11::CLI11 ICU::uc absl::str_format absl::time)

foreach(library IN ITEMS backup cli copy embedded static_export)
  target_compile_options(fieldstone_${library} PRIVATE ${FIELDSTONE_COLD_CODE})
endforeach()

add_executable(fieldstone cli/main.cc)
target_compile_definitions(fieldstone PRIVATE FIELDSTONE_VERSION="${PROJECT_VERSION}")
set_target_properties(fieldstone PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Sanitizers bring their own allocator. Otherwise jemalloc comes first, so that its malloc is the
# one found.
if(NOT FIELDSTONE_SANITIZE)
  pkg_check_modules(JEMALLOC REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(fieldstone PRIVATE PkgConfig::JEMALLOC)
endif()
fieldstone_link_archives(fieldstone)
target_link_libraries(fieldstone PRIVATE fieldstone_cli)
