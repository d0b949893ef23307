#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>

#include "common/base/deadline.h"
#include "common/base/mutex.h"
#include "shard/snapshot.h"

namespace fieldstone::shard {

// Retains one collection's snapshots for the later pages of searches. Leases are keyed by
// generation, so any broker can name one and all searches of a generation share it. Thread-safe.
class SnapshotLeases {
 public:
  // Above this count, Expire() evicts the leases that would expire soonest.
  static constexpr size_t kCapacity = 4096;

  explicit SnapshotLeases(Clock::duration duration) : duration_(duration) {}

  // Leases `newest` if `generation` is zero, and otherwise renews the lease on `generation`.
  // Returns the leased snapshot, or null if its lease has expired.
  std::shared_ptr<const Snapshot> AcquireLease(std::shared_ptr<const Snapshot> newest,
                                               uint64_t generation);

  // Removes the leases that have expired by `now`. No other method destroys a snapshot, which can
  // do I/O.
  void Expire(Deadline now);

 private:
  struct Lease {
    std::shared_ptr<const Snapshot> snapshot;
    Deadline end;
  };

  const Clock::duration duration_;
  Mutex mutex_;
  std::map<uint64_t, Lease> leases_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fieldstone::shard
