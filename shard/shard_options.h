#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>

namespace rocksdb {
class Env;
}

namespace fieldstone::shard {

// The settings of one shard. See Shard::Open().
struct ShardOptions {
  // Whether segments merge in the background.
  bool merge = true;
  // Whether segments are read into the cache ahead of the queries that need them.
  bool preload = true;
  // The maximum time from a write to the start of the refresh that makes it searchable.
  std::chrono::milliseconds refresh_interval{700};
  // How long after a bulk load the merge policy returns to merging eagerly.
  std::chrono::milliseconds quiet_interval{2000};
  // The TTL of a page token's snapshot and of a backup's files, from their last use.
  std::chrono::milliseconds lease_duration = std::chrono::minutes(5);
  // The bytes of JSON that trigger a refresh before `refresh_interval`. The memory budget may lower
  // it.
  size_t segment_source_bytes = size_t{32} << 20;
  // Smaller segments stay in memory until they merge or the shard closes. After a crash they are
  // cheap to rebuild from their documents.
  size_t min_stored_segment_bytes = size_t{1} << 20;
  // Where a shard without peers keeps its cluster's high-water marks; empty for its own directory.
  std::filesystem::path peer_mark_directory;
  // RocksDB's environment; null for the default. Must outlive the shard.
  rocksdb::Env* env = nullptr;
};

}  // namespace fieldstone::shard
