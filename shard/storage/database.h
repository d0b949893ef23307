#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/deadline.h"
#include "common/base/mutex.h"
#include "shard/resources.h"
#include "shard/storage/database_options.h"
#include "shard/storage/database_reader.h"
#include "shard/storage/disk_worker.h"
#include "shard/storage/shard_directory.h"
#include "shard/storage/wal_record_id.h"
#include "shard/storage/write_tracker.h"

namespace google::protobuf {
class MessageLite;
}

namespace rocksdb {
class Env;
struct Options;
}  // namespace rocksdb

namespace fieldstone::shard {

class DbHandle;
class PinnedFiles;
class WriteBatch;

// Reads and writes a shard's RocksDB database. Thread-safe.
//
// After the disk fails a write, every write is rejected with write_error() while reads continue,
// until DatabaseMaintenance finds the disk working again. docs/durability.md has the details.
class Database {
 public:
  // Opens the database in `directory`, creating it if necessary. It opens with a write_error() if
  // the disk is full or read-only, and with a data_loss() if it is behind its high-water mark.
  // Returns DATA_LOSS, naming the file, on corruption; but if only segments are corrupt, it
  // discards all segments and succeeds. A null `env` means RocksDB's default.
  static absl::StatusOr<std::unique_ptr<Database>> Open(const std::filesystem::path& directory,
                                                        Resources& resources,
                                                        rocksdb::Env* env = nullptr);

  // Replays the write-ahead log up to its first corruption, and permanently drops the rest. The
  // column families may then be inconsistent. Every later Open() reports a data_loss() until the
  // high-water mark is reset.
  static absl::StatusOr<std::unique_ptr<Database>> OpenForSalvage(
      const std::filesystem::path& directory, Resources& resources);

  ~Database();

  // Describes the acknowledged writes that are missing, or is empty if none are. A database with
  // missing writes modifies no file.
  const std::string& data_loss() const { return data_loss_; }
  WriteTracker& write_tracker() { return write_tracker_; }
  // Durably stores `history`, apart from its positions. No write may be in progress.
  absl::Status ReplaceHistory(const v1::WriteHistory& history);

  const DatabaseReader& reader() const { return reader_; }
  const DiskMonitor& disk_monitor() const { return disk_monitor_; }
  const ShardDirectory& directory() const { return *directory_; }

  // The error that writes are rejected with, or OK. RESOURCE_EXHAUSTED means that the disk is full.
  absl::Status write_error() const;

  // Applies `batch` atomically, or on failure not at all. It is durable after a later Sync().
  absl::Status Write(WriteBatch& batch);
  // Syncs the write-ahead log; concurrent callers share one sync. After a failure the batches stay
  // applied, and become durable when writes resume. A crash before then may lose whole batches.
  absl::Status Sync();
  // Sync() for a thread that serves an RPC. It can return early with an error of
  // DiskMonitor::Wait(), and the sync then continues in the background.
  absl::Status SyncInterruptibly();
  // Write(), then Sync().
  absl::Status Commit(WriteBatch& batch);
  // Flushes the memtables and waits, which saves disk space and the next replay of the log.
  absl::Status Flush();

  // These read the state family. A missing `key` gives nullopt, or leaves `message` unchanged.
  absl::StatusOr<std::optional<uint64_t>> ReadNumber(const std::string& key) const;
  absl::Status ReadMessage(const std::string& key, google::protobuf::MessageLite& message) const;

  // Adds to `batch` the deletion of all records of `collection` except its segments.
  // DatabaseMaintenance::ReclaimCollection() frees their space.
  static void EraseCollection(uint64_t collection, WriteBatch& batch);
  // Deletes the SST files of `family`, outside level 0, that hold only keys of the collection or
  // segment `id`.
  absl::Status DeleteTablesWithPrefix(uint64_t id, size_t family);

  // The options for writing a segment's SST file in the staging directory.
  rocksdb::Options GetSegmentTableOptions() const;
  // Records the result of writing such a file. A failure blocks all writes until the disk recovers,
  // and is returned as write_error() would.
  absl::Status RecordWriteStatus(const absl::Status& status);
  // Moves the SST file at `path` into the database. It may be there even after a failure.
  absl::Status IngestSegment(const std::string& path);
  std::vector<uint64_t> ListSegmentIds() const;

  // Pins the files for a backup. They contain every batch that was written before the call.
  absl::StatusOr<std::unique_ptr<PinnedFiles>> PinFiles();

 private:
  friend class DatabaseMaintenance;
  friend class FaultRecovery;

  // The recent writes, by which DatabaseMaintenance schedules flushes and compactions.
  struct WriteActivity {
    std::atomic<Clock::time_point> last_write_time;
    std::atomic<Clock::time_point> last_bulk_write_time;
    std::atomic<size_t> unflushed_bulk_bytes = 0;
  };

  // Defined in database_open.cc, with the public functions that open a database.
  Database(std::unique_ptr<ShardDirectory> directory, Resources& resources, rocksdb::Env* env);
  static absl::StatusOr<std::unique_ptr<Database>> OpenDirectory(
      const std::filesystem::path& directory, Resources& resources, rocksdb::Env* env,
      bool salvage);
  absl::StatusOr<std::shared_ptr<DbHandle>> Recover(std::optional<uint64_t> mark, bool salvage);
  absl::Status LoadHistory(std::optional<uint64_t> mark);
  // Replaces the current handle, which must have failed, with a writable one.
  absl::Status Reopen() ABSL_LOCKS_EXCLUDED(pin_mutex_, write_mutex_);

  std::shared_ptr<DbHandle> handle() const { return reader_.handle(); }
  rocksdb::Env& env() const { return env_; }
  const Resources& resources() const { return resources_; }
  WriteActivity& write_activity() { return write_activity_; }

  // Runs `operation` on the current handle, unless there is a write_error().
  absl::Status RunIfWritable(absl::FunctionRef<rocksdb::Status(DbHandle&)> operation);
  void SetFault(absl::Status fault);
  absl::Status AnnotateWriteError(const absl::Status& cause) const;
  absl::StatusOr<std::optional<std::string>> ReadState(const std::string& key) const;

  const std::unique_ptr<ShardDirectory> directory_;
  Resources& resources_;
  DiskMonitor disk_monitor_;
  const std::unique_ptr<rocksdb::Env> monitored_env_;
  rocksdb::Env& env_ = *monitored_env_;
  DatabaseReader reader_;
  WriteTracker write_tracker_;
  std::string data_loss_;
  // Whether a handle has replayed the write-ahead log into SST files. Until one has, every replay
  // ends at `last_wal_record_`.
  std::atomic<bool> has_been_writable_ = false;
  std::optional<WalRecordId> last_wal_record_;
  // Held exclusively by PinFiles(), and shared by IngestSegment() and Reopen().
  SharedMutex pin_mutex_ ABSL_ACQUIRED_BEFORE(write_mutex_);
  // Shared by the writes in progress. Reopen() acquires it exclusively to wait for them.
  SharedMutex write_mutex_ ABSL_ACQUIRED_BEFORE(fault_mutex_);

  mutable Mutex fault_mutex_;
  // A failure outside RocksDB, or of the last recovery attempt. It blocks writes, as the handle's
  // own failure() does.
  absl::Status fault_ ABSL_GUARDED_BY(fault_mutex_);

  WriteActivity write_activity_;

  // Serializes syncs, and so the updates of `synced_sequence_`.
  Mutex sync_mutex_;
  // The RocksDB sequence number up to which the write-ahead log is synced.
  std::atomic<uint64_t> synced_sequence_ = 0;

  // Declared last, so that its tasks finish before the other members are destroyed.
  DiskWorker wal_syncer_{"log syncer", disk_monitor_};
};

}  // namespace fieldstone::shard
