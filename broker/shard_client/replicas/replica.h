#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "broker/shard_client/remote/remote_shard.h"
#include "common/base/deadline.h"
#include "common/base/mutex.h"
#include "fieldstone/shard/v1/shard.pb.h"

namespace fieldstone::broker {

// A replica's suitability for reads, best first.
enum class ReplicaHealth : uint8_t {
  kCurrent,
  // It may have an older catalog, or it cannot read its log but does not lag yet.
  kSuspect,
  kLagging,
  // Its response to a probe is overdue, or the last probe failed. It may have recovered since.
  kUnresponsive,
  kUnusable,
};

// Returns whether a call that failed with `error` might succeed on another replica.
bool IsReplicaSpecificError(const absl::Status& error);

// One server of a replica set, and its last known state. Thread-safe. The accessors that return no
// status do not lock, so a CallOptions::should_cancel may use them.
class Replica {
 public:
  Replica(int shard_number, const std::string& address);

  const std::string& address() const { return shard_.location(); }
  RemoteShard& shard() { return shard_; }
  ShardLink& link() const { return shard_.link(); }

  // Calls a method of this replica, without updating its cached state.
  template <typename Request>
  absl::StatusOr<ShardResponse<Request>> Call(const Request& request, const CallOptions& options) {
    return shard_.CallWithOptions(request, options);
  }

  // Refreshes the cached state, and marks the replica down if it does not respond within two
  // seconds.
  void Probe();
  // Returns false if a background probe is in progress. Otherwise Probe() must be called next.
  bool TryStartProbe();

  // These calls update the cached state from their responses. GetShardStats() and Describe() return
  // FAILED_PRECONDITION if the server is not a replica of this shard.
  absl::StatusOr<shard::v1::GetShardStatsResponse> GetShardStats(const CallOptions& options);
  // Also returns UNAVAILABLE while the replica is rebuilding.
  absl::StatusOr<shard::v1::DescribeResponse> Describe(const CallOptions& options);
  absl::Status StoreCatalog(const shard::v1::StoreCatalogRequest& request,
                            const CallOptions& options);
  absl::Status AcquireLeadership(const CallOptions& options);

  // Records that the replica returned ABORTED for `target`. Returns true if `target` may be stale,
  // and false if the replica's catalog was known to be older.
  bool RecordTargetMismatch(const shard::v1::Target& target);
  void MarkLagging() { lagging_ = true; }
  // Makes the replica permanently unusable, and cancels the calls that depend on it being up.
  void Retire();

  // Whether its last response showed an eligible replica of the shard with `uid`.
  bool CanServe(uint64_t uid) const { return is_eligible_ && uid_ == uid; }
  ReplicaHealth GetHealth(const shard::v1::Target& target, Deadline now) const;
  bool IsUnresponsive(Deadline now) const;
  bool is_down() const { return is_down_; }
  bool retired() const { return retired_; }
  // Whether it reports that it cannot follow its log.
  bool log_unreachable() const { return log_unreachable_; }
  // Whether that has lasted longer than a Kafka leader election takes.
  bool has_long_log_outage() const { return log_unreachable_ && lag_exceeds_election_; }
  bool lagging() const { return lagging_; }
  // The last shard uid that it reported, or zero.
  uint64_t uid() const { return uid_; }
  // Its catalog revision, or zero if that is unknown.
  uint64_t revision() const { return revision_; }
  int64_t position() const { return position_; }
  uint64_t writer_term() const { return writer_term_; }

  // Returns why the replica is down or cannot serve the shard with `uid`, or else OK.
  absl::Status CheckEligibility(uint64_t uid) const;
  // Returns why it cannot follow its log, as UNAVAILABLE. Returns OK if it can, or if it is down.
  absl::Status GetLogError() const;
  // Returns `status` with "replica ADDRESS: " before its message.
  absl::Status AnnotateWithAddress(const absl::Status& status) const;

 private:
  // Returns the error of `response`, or records and returns why it is not from a replica of this
  // shard.
  template <typename Response>
  absl::Status CheckIsReplica(Deadline request_time, const absl::StatusOr<Response>& response);
  // Caches the response to a request sent at `request_time`, unless that of a later one is cached.
  void UpdateState(Deadline request_time, const absl::Status& eligibility,
                   const shard::v1::ReplicaState& replica_state,
                   const shard::v1::DescribeResponse* description = nullptr);
  // Sets `eligibility_` and `is_down_`, and logs any change.
  void SetEligibility(const absl::Status& eligibility, bool is_down)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const int shard_number_;
  RemoteShard shard_;

  // kNoDeadline while no background probe is in progress.
  std::atomic<Deadline> probe_start_ = kNoDeadline;
  // Whether the next probe must also call Describe, to read the uid and the catalog revision.
  std::atomic<bool> needs_describe_ = true;
  std::atomic<bool> is_eligible_ = false;
  std::atomic<bool> is_down_ = false;
  std::atomic<bool> retired_ = false;
  std::atomic<bool> log_unreachable_ = false;
  std::atomic<bool> lag_exceeds_election_ = false;
  std::atomic<bool> lagging_ = true;
  std::atomic<uint64_t> uid_ = 0;
  std::atomic<uint64_t> revision_ = 0;
  std::atomic<int64_t> position_ = 0;
  std::atomic<uint64_t> writer_term_ = 0;

  mutable Mutex mutex_;
  // When the request was sent whose response the cached state reflects.
  Deadline last_update_time_ ABSL_GUARDED_BY(mutex_);
  absl::Status log_error_ ABSL_GUARDED_BY(mutex_);
  absl::Status eligibility_ ABSL_GUARDED_BY(mutex_) =
      absl::UnavailableError("has not answered yet");
  bool has_logged_error_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace fieldstone::broker
