#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>

#include "absl/status/status.h"
#include "common/base/deadline.h"
#include "common/base/mutex.h"
#include "common/base/random_id.h"
#include "common/base/thread_pool.h"
#include "fieldstone/shard/v1/marks.pb.h"
#include "shard/storage/checksummed_file.h"

namespace rocksdb {
class Status;
class WriteBatch;
}  // namespace rocksdb

namespace fieldstone::shard {

class DbHandle;

// Detects lost writes. Assigns each write a consecutive position, and stores the position of the
// last synced one, the high-water mark, in a file outside the write-ahead log. Thread-safe.
// GetHistory() never waits for the disk.
class WriteTracker {
 public:
  explicit WriteTracker(std::filesystem::path mark_path) : mark_file_(std::move(mark_path)) {}
  ~WriteTracker();

  // Reads the mark and shard_uid(). Returns nullopt if the directory has no mark, because it was
  // restored from a backup or has format 2.
  std::optional<uint64_t> LoadMark();
  // Stored with the mark, so that a shard that has lost its whole log is still recognised.
  uint64_t shard_uid() const { return shard_uid_; }
  void set_shard_uid(uint64_t uid) { shard_uid_ = uid; }
  // Durably sets the mark to `position`, which may be lower than the current one or unset.
  absl::Status ResetMark(std::optional<uint64_t> position);
  // Stops updating the mark, for a replica, which recovers lost writes from Kafka. Must precede any
  // write.
  void FreezeMark();

  uint64_t incarnation() const { return incarnation_; }
  uint64_t position() const { return position_; }
  uint64_t durable_position() const { return durable_position_; }
  v1::WriteHistory GetHistory() const;
  // No write may be in progress.
  void SetHistory(const v1::WriteHistory& history);

  // Writes `batch` to `handle` under the next position.
  rocksdb::Status Write(DbHandle& handle, rocksdb::WriteBatch& batch);
  // Records that the writes up to `position` are synced. Call it before acknowledging them.
  void AdvanceDurablePosition(uint64_t position);
  // Starts to sync the mark, at most twice a second. Call it often, from one thread.
  void SyncMarkIfDue();

 private:
  // Syncs on another thread, so that a stalled disk does not block the shard's maintenance.
  void StartMarkSync();
  // A stale mark weakens loss detection, but does not justify rejecting a write.
  void LogFirstFailure(const absl::Status& status);

  const uint64_t incarnation_ = GenerateRandomId();
  std::atomic<uint64_t> shard_uid_ = 0;
  // Makes the positions consecutive in the log.
  Mutex write_mutex_ ABSL_ACQUIRED_BEFORE(history_mutex_);
  bool epoch_started_ ABSL_GUARDED_BY(write_mutex_) = false;
  std::atomic<uint64_t> position_ = 0;
  std::atomic<uint64_t> durable_position_ = 0;

  // The positions in `history_` are stale; GetHistory() fills in the current ones.
  mutable Mutex history_mutex_;
  v1::WriteHistory history_ ABSL_GUARDED_BY(history_mutex_);

  // Orders the writes to `mark_file_`. Its syncs run without the lock.
  Mutex mark_mutex_;
  ChecksummedFile mark_file_;
  bool mark_frozen_ ABSL_GUARDED_BY(mark_mutex_) = false;
  std::atomic<bool> failure_logged_ = false;
  Deadline next_mark_sync_;
  std::atomic<bool> sync_queued_ = false;
  // Declared last, so that its tasks finish before the other members are destroyed.
  ThreadPool mark_syncer_{"mark syncer", 1};
};

}  // namespace fieldstone::shard
