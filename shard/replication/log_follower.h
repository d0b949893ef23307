#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include <span>
#include <stop_token>

#include "absl/status/status.h"
#include "common/base/deadline.h"
#include "common/base/mutex.h"
#include "fieldstone/storage/v1/log.pb.h"
#include "shard/replica_store.h"
#include "shard/replication/catalog_follower.h"
#include "shard/replication/log_end_prober.h"
#include "shard/replication/record.h"
#include "shard/replication/topics.h"
#include "shard/replication/verifying_log_reader.h"
#include "shard/replication/watermark.h"

namespace fieldstone::replication {

// Consumes a shard's log and applies it to one replica, of whose documents it is the only writer.
// Thread-safe.
class LogFollower {
 public:
  // `stored` is the persisted position. The referenced objects must outlive this.
  LogFollower(const Topics& topics, shard::ReplicaStore store,
              const CatalogFollower& catalog_follower, LogEndProber& prober,
              storage::v1::LogPosition stored);

  // Consumes the log until `stop`, retrying after any error.
  void Run(const std::stop_token& stop);

  // As LogEndProber::FindEnd(). If the end is before the position, the log was truncated, and
  // following stops permanently.
  absl::StatusOr<int64_t> FindEnd(const std::stop_token& stop);
  // Records that every write acknowledged before `time` has been applied. `wall_time` is the same
  // instant on the system clock.
  void MarkCaughtUp(Deadline time, std::chrono::system_clock::time_point wall_time);
  // Records that the replica lacks documents of a collection that the catalog is about to switch
  // to.
  absl::Status MarkIncomplete();

  // Returns FAILED_PRECONDITION once the shard's or the catalog's topic is known to be truncated.
  absl::Status CheckNotTruncated() const;

  // The next offset to apply.
  const Watermark& position() const { return position_; }
  storage::v1::LogPosition state() const;
  // Whether the topic has safe settings, and is the log that this replica has followed.
  bool is_connected() const { return connected_; }
  // Whether it has been near the log's end since it was empty, or since MarkIncomplete().
  bool is_complete() const { return complete_; }
  // Whether following has stopped permanently, because compaction may have removed unread
  // deletions.
  bool must_rebuild() const { return must_rebuild_; }
  // The number of sweep tombstones read. It increases while any replica sweeps.
  uint64_t swept_record_count() const { return swept_record_count_; }
  // The term of the last takeover record read.
  uint64_t latest_term() const { return latest_term_; }

 private:
  absl::Status Connect(const std::stop_token& stop);
  // Stops following permanently, and returns the error of CheckNotTruncated().
  absl::Status RecordTruncation();
  absl::Status ConsumeLog(const std::stop_token& stop);
  bool MayHaveMissedDeletes(std::span<const Record> records) const;
  // Returns whether `records` changed the shard.
  absl::StatusOr<bool> ApplyRecords(std::span<const Record> records, const std::stop_token& stop);
  void AdvanceState(std::span<const Record> records, const VerifyingLogReader& reader);
  // Copies the catalog follower's checkpoint into `state_`, and returns whether it has advanced.
  bool CopyCatalogCheckpoint();
  absl::Status SaveState();

  const Topics& topics_;
  const shard::ReplicaStore store_;
  const CatalogFollower& catalog_follower_;
  LogEndProber& prober_;
  Watermark position_;
  std::atomic<bool> connected_ = false;
  std::atomic<bool> complete_;
  std::atomic<bool> must_rebuild_ = false;
  std::atomic<uint64_t> latest_term_ = 0;
  std::atomic<uint64_t> swept_record_count_ = 0;

  mutable Mutex mutex_;
  storage::v1::LogPosition state_ ABSL_GUARDED_BY(mutex_);
  Deadline incomplete_since_ ABSL_GUARDED_BY(mutex_);

  // Used only by Run().
  std::chrono::milliseconds tombstone_retention_{0};
  Deadline save_deadline_;
  bool saved_complete_ = false;
};

}  // namespace fieldstone::replication
