fieldstone_library(fieldstone_broker
  DIRECTORIES catalog documents reindex search server shard_client shard_client/remote
    shard_client/replicas
  PUBLIC fieldstone_admission fieldstone_api fieldstone_auth fieldstone_config fieldstone_rpc)

fieldstone_library(fieldstone_http DIRECTORIES http
  PUBLIC fieldstone_rpc
  PRIVATE fieldstone_auth PkgConfig::GNUTLS PkgConfig::MICROHTTPD simdjson::simdjson absl::time)
fieldstone_embed(fieldstone_http ${CMAKE_CURRENT_SOURCE_DIR}/http/console broker/http/console_files.h
  fieldstone::http::ConsoleFiles)
