#pragma once

#include <atomic>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/deadline.h"
#include "shard/storage/fault_recovery.h"

namespace fieldstone::shard {

class Database;

// Schedules the flushes and compactions of a Database, and resumes its writes after a disk fault.
// Thread-safe, except that only one thread may call RunOnce().
class DatabaseMaintenance {
 public:
  // `database` must outlive this.
  explicit DatabaseMaintenance(Database& database)
      : database_(database), fault_recovery_(database) {}

  // Does the periodic work. Call it several times a second.
  // - Defers compaction of documents until a bulk load pauses or many SST files are in level 0.
  //   RocksDB rewrites each file on its way to the last level, which would take a sixth of the
  //   load's time.
  // - Flushes idle memtables when other shards need the memory.
  // - Resumes writes after a fault, which it logs and does not return.
  absl::Status RunOnce();

  // Starts a flush if a bulk load has filled the memtables and the write-ahead log, which would
  // otherwise stay full until the next load. Call it when a load appears to have ended.
  void FlushAfterBulkLoad();

  // Removes the deleted and replaced records of `collection` from the SST files, and empties the
  // write-ahead log. `concurrent_task` runs while the documents are compacted, and finishes before
  // the state family is.
  absl::Status CompactCollection(uint64_t collection,
                                 absl::FunctionRef<absl::Status()> concurrent_task);
  // Frees the disk space of `collection`, once Database::EraseCollection() has been committed.
  absl::Status ReclaimCollection(uint64_t collection);
  // Makes running and future calls of those two fail.
  void CancelManualCompactions();

 private:
  void StartFlush();
  void FlushIdleMemtables();
  absl::Status SetCompactionPaused(bool paused);

  Database& database_;
  std::atomic<bool> manual_compactions_cancelled_ = false;

  // Accessed only by RunOnce().
  FaultRecovery fault_recovery_;
  bool compaction_paused_ = false;
  Clock::time_point compaction_resume_time_;
};

}  // namespace fieldstone::shard
