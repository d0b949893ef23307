#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "rocksdb/wal_filter.h"
#include "shard/storage/wal_record_id.h"

// Filters for RocksDB's replay of the write-ahead log. One pass finds the prefix of the log that
// has no gap, and a second replays that prefix. Each filter serves one pass.
namespace fieldstone::shard {

// Numbers the records that RocksDB reads.
class WalRecordFilter : public rocksdb::WalFilter {
 public:
  const char* Name() const override { return "fieldstone.LogRecordFilter"; }
  // NOLINTNEXTLINE(google-runtime-int): RocksDB's signature.
  WalProcessingOption LogRecordFound(unsigned long long log_number, const std::string& file_name,
                                     const rocksdb::WriteBatch& batch,
                                     rocksdb::WriteBatch* new_batch, bool* batch_changed) final;

 private:
  virtual WalProcessingOption FilterRecord(WalRecordId id, const rocksdb::WriteBatch& batch) = 0;

  WalRecordId current_;
};

// Ends the replay at the first gap in the records' write positions. RocksDB alone can skip a zeroed
// block without reporting it.
class WalScanner final : public WalRecordFilter {
 public:
  struct Prefix {
    // The last write that the tables and the prefix contain.
    uint64_t position = 0;
    WalRecordId last_record;
  };

  // Unless `apply_records`, the replay changes nothing.
  explicit WalScanner(bool apply_records) : apply_records_(apply_records) {}

  // Returns the prefix of the log that continues SST files whose last write is at `table_position`.
  Prefix GetPrefix(uint64_t table_position) const;
  // Truncates the logs in the directory `database` after the last record that was read.
  absl::Status TruncateWals(const std::filesystem::path& database) const;

 private:
  WalProcessingOption FilterRecord(WalRecordId id, const rocksdb::WriteBatch& batch) override;

  const bool apply_records_;
  std::optional<uint64_t> first_position_;
  Prefix last_write_;
  WalRecordId last_record_;
  // The offset at which `last_record_` ends in its file.
  uint64_t end_offset_ = 0;
  bool has_gap_ = false;
};

// Ends the replay after `last_record`.
class WalLimiter final : public WalRecordFilter {
 public:
  explicit WalLimiter(WalRecordId last_record) : last_record_(last_record) {}

 private:
  WalProcessingOption FilterRecord(WalRecordId id, const rocksdb::WriteBatch& batch) override;

  const WalRecordId last_record_;
};

}  // namespace fieldstone::shard
