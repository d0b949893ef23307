fieldstone_library(fieldstone_indexer DIRECTORIES formats loader
  PUBLIC fieldstone_api
  PRIVATE fieldstone_config ICU::uc LibXml2::LibXml2 PkgConfig::MD4C PkgConfig::TOML PkgConfig::ZSTD
    ZLIB::ZLIB ${CSV_LIBRARY})
