#include "shard/resources.h"

#include <algorithm>
#include <vector>

#include "common/base/limits.h"
#include "common/base/mutex.h"
#include "common/telemetry/metrics.h"
#include "rocksdb/cache.h"
#include "rocksdb/write_buffer_manager.h"
#include "shard/query/derived_cache.h"
#include "shard/segment/page_cache.h"
#include "shard/segment/range_index.h"

// Where Cache is defined from RocksDB 8 on.
#if __has_include("rocksdb/advanced_cache.h")
#include "rocksdb/advanced_cache.h"
#endif

namespace fieldstone::shard {
namespace {

// One thread for a long merge, and one for the small merges that become due during it.
constexpr int kMergeThreadCount = 2;
// Few cache shards, since the Bloom filter of an SST file of ids must fit in one.
constexpr int kBlockCacheShardBits = 3;
// The memtables of 256 empty shards take half of this.
constexpr size_t kMinWriteBufferBytes = 4 << 20;

// The live instances. A shard server has one, and a broker none.
Mutex instances_mutex;
std::vector<Resources*> instances ABSL_GUARDED_BY(instances_mutex);

const telemetry::Reporter kReporter([](telemetry::Scrape& scrape) {
  const MutexLock lock(instances_mutex);
  if (instances.empty()) return;
  Resources& resources = *instances.front();
  const auto add_gauge = [&](const char* name, const char* help, size_t value) {
    scrape.Gauge(name, help, static_cast<double>(value));
  };
  add_gauge("fieldstone_page_cache_free_bytes", "What the page cache has yet to use of its budget.",
            resources.page_cache().free_bytes());
  add_gauge("fieldstone_block_cache_bytes", "What RocksDB's block cache holds.",
            resources.block_cache()->GetUsage());
  add_gauge("fieldstone_write_buffer_bytes", "What RocksDB's write buffers hold.",
            resources.write_buffers()->memory_usage());
});

}  // namespace

Resources::Resources(size_t memory_bytes)
    : memory_bytes_(memory_bytes),
      page_cache_(std::make_unique<PageCache>(memory_bytes / 4 * 3)),
      derived_cache_(std::make_unique<DerivedCache>(memory_bytes / 16, *page_cache_)),
      block_cache_(rocksdb::NewLRUCache(memory_bytes / 16, kBlockCacheShardBits)),
      write_buffers_(std::make_shared<rocksdb::WriteBufferManager>(
          std::max(memory_bytes / 8, kMinWriteBufferBytes))),
      // At least kMaxRequestBytes, so that the per-shard parts of one request cannot fill the
      // queue.
      write_queue_(std::max(memory_bytes / 8, kMaxRequestBytes), *page_cache_),
      // The builders together get a quarter of the memory budget.
      builders_("builder",
                std::clamp(static_cast<int>(memory_bytes / 4 / kBuilderBytesPerSourceByte /
                                            segment_source_bytes()),
                           1, GetAvailableCores())),
      mergers_("merger", kMergeThreadCount) {
  const MutexLock lock(instances_mutex);
  instances.push_back(this);
}

size_t Resources::segment_source_bytes() const {
  return std::clamp(memory_bytes_ / 32, size_t{1} << 20, size_t{32} << 20);
}

uint64_t Resources::max_merged_documents() const {
  return std::clamp<uint64_t>(memory_bytes_ / 2 / kMergerBytesPerDocument, 1 << 16,
                              kMaxSegmentDocuments);
}

Resources::~Resources() {
  const MutexLock lock(instances_mutex);
  std::erase(instances, this);
}

}  // namespace fieldstone::shard
