#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "broker/shard_client/replicas/replica.h"
#include "common/base/deadline.h"
#include "common/base/mutex.h"
#include "common/base/thread_pool.h"

namespace fieldstone::broker {

using Replicas = std::vector<std::shared_ptr<Replica>>;

// The membership of a replica set, with the health probing, fan-out, retries and error reporting
// that all calls to it share. Thread-safe.
class ReplicaPool {
 public:
  using List = std::shared_ptr<const Replicas>;

  static constexpr std::chrono::milliseconds kRetryBackoff{50};

  explicit ReplicaPool(int shard_number) : shard_number_(shard_number) {}
  ~ReplicaPool() { Interrupt(); }

  int shard_number() const { return shard_number_; }

  // Replaces the membership. Keeps the replicas whose addresses remain, and retires the others.
  void SetAddresses(const std::vector<std::string>& addresses);
  // Returns a snapshot of the replicas, in the order of their addresses.
  List list() const;
  // Whether list() would return `list`. Takes no lock.
  bool IsCurrent(const List& list) const { return list.get() == current_list_; }

  // Starts a probe of each replica that has none in progress, and polls the cancellation conditions
  // of its calls. Call it a few times a second.
  void RunMaintenance();

  // Records the uid that the cluster's catalog gives this shard.
  void SetExpectedUid(uint64_t uid) {
    if (expected_uid_ != uid) [[unlikely]] {
      expected_uid_ = uid;
    }
  }
  // Returns the expected uid if any replica has it, or else the uid that a majority report, or
  // zero.
  uint64_t GetShardUid() const;

  // Calls `call` concurrently with each index of `replicas`, and waits for all of them. Meanwhile
  // it polls the cancellation conditions of their RPCs.
  void FanOut(const Replicas& replicas, const std::function<void(size_t)>& call);

  // Returns whether a call that began at `start`, and found every replica unavailable, should be
  // retried. Detecting a recovered replica takes a moment, but a shard that has long been down
  // fails its calls at once.
  bool ShouldRetry(Deadline start, Deadline now) const;
  // Repeats `attempt` while it returns UNAVAILABLE, ShouldRetry() holds and `deadline` allows.
  absl::Status RunWithRetries(Deadline deadline, absl::FunctionRef<absl::Status()> attempt);
  // Sleeps for `duration`. Returns false at once if the pool is interrupted.
  bool Sleep(Clock::duration duration = kRetryBackoff);
  // Fails all current and future calls and sleeps.
  void Interrupt();

  // Returns why none of `replicas` served the shard with `uid`. `errors` has each one's error, or
  // OK if it was not called. The result is ABORTED if the broker should refresh its catalog.
  absl::Status SummarizeErrors(const Replicas& replicas, std::span<const absl::Status> errors,
                               uint64_t uid) const;

 private:
  void Probe(const std::shared_ptr<Replica>& replica);

  const int shard_number_;
  std::atomic<uint64_t> expected_uid_ = 0;
  // When an eligible replica last responded to a probe, or the membership changed.
  std::atomic<Deadline> last_healthy_time_;

  // Acquired before the mutex of any replica's ShardLink.
  mutable Mutex mutex_;
  ConditionVariable interrupt_signal_;
  List list_ ABSL_GUARDED_BY(mutex_) = std::make_shared<const Replicas>();
  bool interrupted_ ABSL_GUARDED_BY(mutex_) = false;
  std::atomic<const Replicas*> current_list_ = list_.get();

  // Unlimited, since calls to a hung replica would exhaust any fixed number of threads.
  ThreadPool call_threads_{"replica caller", ThreadPool::kUnlimited};
};

}  // namespace fieldstone::broker
