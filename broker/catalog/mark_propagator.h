#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "broker/catalog/cluster_view.h"
#include "broker/catalog/lost_writes.h"
#include "broker/catalog/shard_registry.h"
#include "common/base/mutex.h"
#include "common/base/thread_pool.h"

namespace fieldstone::broker {

// Propagates each shard's high-water mark to all shards in the background, and keeps a copy in
// memory. Each shard has at most one call in progress, which no other shard and no request waits
// for. It makes no calls while the broker is idle and all shards are up. Thread-safe.
class MarkPropagator {
 public:
  // `shards` must outlive this. `on_unchecked_shard` must not block. It is called when a shard
  // responds that the last Track() did not cover, because it was down or has restarted.
  MarkPropagator(const ShardRegistry& shards, std::function<void()> on_unchecked_shard);
  ~MarkPropagator() { Stop(); }

  shard::v1::MarkTable GetMarks() const;
  // Records the members' state from a fetch of the cluster view. `losses` is parallel to `members`.
  void Track(ShardDescriptions members, std::span<const WriteLoss> losses);
  // Call it after a request that may have written to a shard.
  void NotifyWrite() { poll_requested_.store(true, std::memory_order_relaxed); }

  // Propagates the latest marks, within a bounded time for remote shards, and then makes no calls.
  void Stop();

 private:
  struct Member {
    uint64_t uid = 0;
    shard::v1::MarkState state;
    // Whether the shard responded to the last fetch, and whether that found no lost write.
    bool responded = false;
    bool has_all_writes = false;
    std::optional<shard::v1::HighWaterMark> missing_mark;
    bool poll_due = false;
    bool call_in_progress = false;
    // The `version_` that the last request was built from.
    uint64_t version = 0;
  };

  void RunTimerLoop(const std::stop_token& stop);
  void StartDueCalls() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Returns nullopt if `recipient` needs no call.
  std::optional<shard::v1::ExchangeMarksRequest> BuildRequest(const Member& recipient) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  void ExchangeMarks(int number, const shard::v1::ExchangeMarksRequest& request);

  const ShardRegistry& shards_;
  const std::function<void()> on_unchecked_shard_;
  std::atomic<bool> poll_requested_ = false;

  // Never held across an RPC.
  mutable Mutex mutex_;
  ConditionVariable call_finished_;
  // Never shrinks. Only the first `member_count_` elements are in the cluster.
  std::vector<Member> members_ ABSL_GUARDED_BY(mutex_);
  int member_count_ ABSL_GUARDED_BY(mutex_) = 0;
  shard::v1::MarkTable marks_ ABSL_GUARDED_BY(mutex_);
  uint64_t restore_id_ ABSL_GUARDED_BY(mutex_) = 0;
  // Incremented whenever some shard may need new marks.
  uint64_t version_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;

  std::unique_ptr<ThreadPool> call_pool_ =
      std::make_unique<ThreadPool>("mark caller", ThreadPool::kUnlimited);
  std::jthread timer_thread_;
};

}  // namespace fieldstone::broker
