#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "rocksdb/db.h"
#include "shard/resources.h"
#include "shard/storage/database_options.h"
#include "shard/storage/fenced_file_system.h"
#include "shard/storage/shard_directory.h"
#include "shard/storage/wal_replay.h"

namespace fieldstone::shard {

// One open instance of a shard's RocksDB database. After its first write failure it serves only
// reads, and writing requires a new handle. RocksDB 7.8's Resume() is no alternative: it fails
// after any error but NoSpace, and after that one the next file ingestion aborts the process.
// Thread-safe.
class DbHandle {
 public:
  // How much of the write-ahead log is replayed.
  struct ReplayOptions {
    // The last record to replay. If unset, the whole log is replayed, and any corruption but a
    // truncated last record is DATA_LOSS.
    std::optional<WalRecordId> last_record;
    // Whether to replay up to the first corruption instead, and accept truncated or missing logs.
    bool salvage = false;
  };

  struct OpenOptions {
    const ShardDirectory& directory;
    const Resources& resources;
    rocksdb::Env& env;
    ReplayOptions replay;
  };

  // Finds how far the log can be replayed, and changes no file.
  static absl::StatusOr<WalScanner::Prefix> ScanWal(const OpenOptions& open_options);

  // Replays the log into SST files. If the disk is not writable, the handle starts with a
  // failure(). Corruption is DATA_LOSS, unless it is only in segments, which are then all
  // discarded.
  static absl::StatusOr<std::shared_ptr<DbHandle>> Open(const OpenOptions& open_options);

  // As Open() with `replay.salvage`, which must be set. It also accepts column families that were
  // flushed past the damage.
  static absl::StatusOr<std::shared_ptr<DbHandle>> Salvage(const OpenOptions& open_options);

  // As Open(), but with no fallback: fails if the disk is not writable or any file is corrupt.
  static absl::StatusOr<std::shared_ptr<DbHandle>> OpenForWrite(const OpenOptions& open_options);

  // Changes no file. The result has `cause` as its failure().
  static absl::StatusOr<std::shared_ptr<DbHandle>> OpenReadOnly(const OpenOptions& open_options,
                                                                const absl::Status& cause);

  explicit DbHandle(rocksdb::Env& env);
  ~DbHandle();

  rocksdb::DB& db() const { return *db_; }
  rocksdb::ColumnFamilyHandle* family(size_t index) const { return families_[index]; }
  std::vector<rocksdb::ColumnFamilyHandle*> wal_families() const {
    return {families_.begin(), families_.begin() + kSegmentsFamily};
  }

  // Returns the sum of an integer `property` over the column families.
  uint64_t GetAggregatedProperty(const std::string& property) const {
    uint64_t total = 0;
    db_->GetAggregatedIntProperty(property, &total);
    return total;
  }

  absl::Status SyncWal() {
    return file_system_->SyncWal([this] { return db_->SyncWAL(); });
  }

  absl::Status failure() const { return file_system_->failure(); }
  // After a failure, cancels background work and releases the directory to another handle.
  void Abandon();

 private:
  enum class Mode : uint8_t { kWrite, kWriteIgnoringCorruption, kRead, kReadWithoutSegments };

  static absl::StatusOr<std::shared_ptr<DbHandle>> OpenWithMode(
      Mode mode, const OpenOptions& open_options, std::shared_ptr<WalScanner> scanner = nullptr);
  static absl::Status DiscardSegments(const OpenOptions& open_options);

  const std::shared_ptr<FencedFileSystem> file_system_;
  const std::unique_ptr<rocksdb::Env> env_;
  // The options of `db_` point to it.
  std::shared_ptr<WalRecordFilter> wal_filter_;
  std::unique_ptr<rocksdb::DB> db_;
  std::vector<rocksdb::ColumnFamilyHandle*> families_;
};

}  // namespace fieldstone::shard
