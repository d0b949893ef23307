#pragma once

#include <cstddef>
#include <vector>

#include "shard/resources.h"

namespace rocksdb {
struct ColumnFamilyDescriptor;
struct DBOptions;
}  // namespace rocksdb

// The RocksDB options and column families of a shard.
namespace fieldstone::shard {

// The indexes of the column families, which are also their ids. All but the last use the
// write-ahead log.
inline constexpr size_t kStateFamily = 0;      // The catalog, manifests and other records.
inline constexpr size_t kIdsFamily = 1;        // From a document's id to its sequence number.
inline constexpr size_t kDocumentsFamily = 2;  // From a sequence number to the document.
inline constexpr size_t kSegmentsFamily = 3;   // The pages of segments.

// The level-0 SST files of documents that a bulk load may leave uncompacted: about 4 GB.
inline constexpr int kMaxDeferredL0Tables = 128;

rocksdb::DBOptions MakeDbOptions(const Resources& resources);
std::vector<rocksdb::ColumnFamilyDescriptor> MakeColumnFamilies(const Resources& resources);

}  // namespace fieldstone::shard
