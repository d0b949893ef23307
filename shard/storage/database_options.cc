#include "shard/storage/database_options.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdarg>
#include <cstdio>
#include <ctime>

#include "fieldstone/storage/v1/storage.pb.h"
#include "rocksdb/compaction_filter.h"
#include "rocksdb/db.h"
#include "rocksdb/filter_policy.h"
#include "rocksdb/table.h"
#include "rocksdb/write_buffer_manager.h"
#include "shard/storage/keys.h"
#include "spdlog/spdlog.h"

namespace fieldstone::shard {
namespace {

// Sends RocksDB's info log to spdlog, since a log file could not be created on a full disk.
class DebugLogger final : public rocksdb::Logger {
 public:
  DebugLogger() : Logger(rocksdb::WARN_LEVEL) {}

  using Logger::Logv;
  void LogHeader(const char* /*format*/, va_list /*arguments*/) override {}
  void Logv(const char* format, va_list arguments) override {
    std::array<char, 1024> line{};
    if (std::vsnprintf(line.data(), line.size(), format, arguments) > 0) {
      spdlog::debug("RocksDB: {}", line.data());
    }
  }
};

// Drops expired idempotency records during compaction.
class ExpiredRecordFilter final : public rocksdb::CompactionFilter {
 public:
  // RocksDB stores this name in its OPTIONS files.
  const char* Name() const override { return "fieldstone.ExpiredReceipts"; }

  bool Filter(int /*level*/, const rocksdb::Slice& key, const rocksdb::Slice& value,
              std::string* /*new_value*/, bool* /*changed*/) const override {
    storage::v1::IdempotencyRecord record;
    return keys::IsIdempotencyRecord(key.ToStringView()) &&
           record.ParseFromArray(value.data(), static_cast<int>(value.size())) &&
           record.expires_at() < std::time(nullptr);
  }
};

// Pins each SST file's index and filter in the block cache. For families where they are small and
// every read needs them.
rocksdb::BlockBasedTableOptions MakePinnedTableOptions() {
  rocksdb::BlockBasedTableOptions table;
  table.metadata_cache_options.unpartitioned_pinning = rocksdb::PinningTier::kAll;
  return table;
}

// Partitions each SST file's index and filter, so that they are cached and evicted in small blocks.
rocksdb::BlockBasedTableOptions MakePartitionedTableOptions() {
  rocksdb::BlockBasedTableOptions table;
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  table.partition_filters = true;
  return table;
}

rocksdb::BlockBasedTableOptions AddBloomFilter(rocksdb::BlockBasedTableOptions table) {
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.optimize_filters_for_memory = true;
  return table;
}

rocksdb::ColumnFamilyOptions MakeFamilyOptions(rocksdb::BlockBasedTableOptions table,
                                               const Resources& resources) {
  const size_t budget = resources.write_buffers()->buffer_size();
  rocksdb::ColumnFamilyOptions options;
  options.compression = rocksdb::kZSTD;
  options.compression_opts.level = 1;
  options.write_buffer_size = std::clamp<size_t>(budget / 4, 1 << 20, 32 << 20);
  options.max_write_buffer_number = 4;
  // The first arena blocks of all families of 256 shards must leave most of the budget free.
  options.arena_block_size = std::clamp<size_t>(budget / 2048, 4 << 10, 1 << 20);
  options.level_compaction_dynamic_level_bytes = true;
  table.block_cache = resources.block_cache();
  table.cache_index_and_filter_blocks = true;
  table.checksum = rocksdb::kXXH3;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

rocksdb::ColumnFamilyOptions MakeStateOptions(const Resources& resources) {
  static const auto* const kExpiredRecordFilter = new ExpiredRecordFilter;
  rocksdb::ColumnFamilyOptions options =
      MakeFamilyOptions(AddBloomFilter(MakePartitionedTableOptions()), resources);
  options.compaction_filter = kExpiredRecordFilter;
  options.periodic_compaction_seconds = std::chrono::seconds(std::chrono::days(1)).count();
  return options;
}

rocksdb::ColumnFamilyOptions MakeIdsOptions(const Resources& resources) {
  // Most lookups of an id are for one that is new.
  rocksdb::ColumnFamilyOptions options =
      MakeFamilyOptions(AddBloomFilter(MakePinnedTableOptions()), resources);
  // A memtable's Bloom filter takes memory even when empty, so with many shards only the first few
  // get one.
  const rocksdb::WriteBufferManager& buffers = *resources.write_buffers();
  if (buffers.memory_usage() < buffers.buffer_size() / 8) {
    options.memtable_whole_key_filtering = true;
    options.memtable_prefix_bloom_size_ratio = 0.03;
  }
  // Its level-0 files are small, since documents trigger the flushes, and each compaction rewrites
  // most ids.
  options.level0_file_num_compaction_trigger = 10;
  options.compression = rocksdb::kLZ4Compression;
  // Keeps a filter well below the size of one shard of the block cache.
  options.target_file_size_base = 8 << 20;
  return options;
}

rocksdb::ColumnFamilyOptions MakeDocumentsOptions(const Resources& resources) {
  // Neighbouring documents compress together, but reading one decompresses its whole block.
  rocksdb::BlockBasedTableOptions grouped = AddBloomFilter(MakePartitionedTableOptions());
  grouped.block_size = 16 << 10;
  // RocksDB rewrites each file on its way to the last level, so the upper levels use fast
  // compression.
  rocksdb::ColumnFamilyOptions options = MakeFamilyOptions(grouped, resources);
  options.bottommost_compression = options.compression;
  options.bottommost_compression_opts = options.compression_opts;
  options.bottommost_compression_opts.enabled = true;
  // 5% smaller than level 1, and as quick to read.
  options.bottommost_compression_opts.level = 4;
  options.compression = rocksdb::kLZ4Compression;
  // Many tables may wait in level 0 after a load. Their filters keep reads cheap meanwhile.
  options.optimize_filters_for_hits = true;
  options.level0_slowdown_writes_trigger = 2 * kMaxDeferredL0Tables;
  options.level0_stop_writes_trigger = 3 * kMaxDeferredL0Tables;
  return options;
}

rocksdb::ColumnFamilyOptions MakeSegmentsOptions(const Resources& resources) {
  // Each segment is a file of its own, which is only ever removed whole.
  rocksdb::ColumnFamilyOptions options = MakeFamilyOptions(MakePinnedTableOptions(), resources);
  options.disable_auto_compactions = true;
  // Smaller than level 1 for a few percent of the time of a compaction. Level 3 takes 15% more.
  options.compression_opts.level = 2;
  return options;
}

}  // namespace

rocksdb::DBOptions MakeDbOptions(const Resources& resources) {
  rocksdb::DBOptions options;
  options.write_buffer_manager = resources.write_buffers();
  options.max_total_wal_size = 128 << 20;
  // Only a torn last write, which was never acknowledged, may be dropped from the log. The default
  // would silently drop everything after damage in the middle.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  options.track_and_verify_wals_in_manifest = true;
  options.max_bgerror_resume_count = 0;
  options.allow_fallocate = false;
  options.max_background_jobs = 4;
  options.max_file_opening_threads = 1;
  options.info_log = std::make_shared<DebugLogger>();
  options.stats_dump_period_sec = 0;
  return options;
}

std::vector<rocksdb::ColumnFamilyDescriptor> MakeColumnFamilies(const Resources& resources) {
  return {{rocksdb::kDefaultColumnFamilyName, MakeStateOptions(resources)},
          {"ids", MakeIdsOptions(resources)},
          {"documents", MakeDocumentsOptions(resources)},
          {"segments", MakeSegmentsOptions(resources)}};
}

}  // namespace fieldstone::shard
