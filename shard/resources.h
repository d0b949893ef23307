#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "common/base/rate_meter.h"
#include "common/base/thread_pool.h"
#include "shard/write_queue.h"

namespace rocksdb {
class Cache;
class WriteBufferManager;
}  // namespace rocksdb

namespace fieldstone::shard {

class DerivedCache;
class PageCache;

// The caches, memtable budget and thread pools that all shards of a process share. Must outlive the
// shards. Thread-safe.
class Resources {
 public:
  static constexpr size_t kDefaultMemoryBytes = size_t{1} << 30;

  // Divides `memory_bytes` among the caches, the write buffers and the work in progress.
  explicit Resources(size_t memory_bytes = kDefaultMemoryBytes);
  ~Resources();

  // Gets three quarters of the budget. Segment builders, merges and queued writes reserve their
  // memory from it.
  PageCache& page_cache() { return *page_cache_; }
  DerivedCache& derived_cache() { return *derived_cache_; }
  const std::shared_ptr<rocksdb::Cache>& block_cache() const { return block_cache_; }
  const std::shared_ptr<rocksdb::WriteBufferManager>& write_buffers() const {
    return write_buffers_;
  }
  WriteQueue& write_queue() { return write_queue_; }
  // The rate of searches, summed over the shards.
  RateMeter& searches() { return searches_; }

  // The limits that the budget implies: the bytes of JSON in a new segment, and the documents in a
  // merged one.
  size_t segment_source_bytes() const;
  uint64_t max_merged_documents() const;
  // The working memory of building and merging, apart from the output pages.
  static constexpr size_t kBuilderBytesPerSourceByte = 3;
  static constexpr size_t kMergerBytesPerDocument = 100;

  // Builds segments from new documents.
  ThreadPool& builders() { return builders_; }
  // Merges, stores and preloads segments. Separate from builders() so that it never delays a
  // refresh.
  ThreadPool& mergers() { return mergers_; }

 private:
  const size_t memory_bytes_;
  std::unique_ptr<PageCache> page_cache_;
  std::unique_ptr<DerivedCache> derived_cache_;
  std::shared_ptr<rocksdb::Cache> block_cache_;
  std::shared_ptr<rocksdb::WriteBufferManager> write_buffers_;
  WriteQueue write_queue_;
  RateMeter searches_;
  ThreadPool builders_;
  ThreadPool mergers_;
};

}  // namespace fieldstone::shard
