#include "shard/index/snapshot_leases.h"

#include <algorithm>
#include <utility>

namespace fieldstone::shard {

std::shared_ptr<const Snapshot> SnapshotLeases::AcquireLease(std::shared_ptr<const Snapshot> newest,
                                                             uint64_t generation) {
  const MutexLock lock(mutex_);
  const bool is_newest = generation == 0 || generation == newest->generation();
  const auto lease = is_newest ? leases_.try_emplace(newest->generation(), Lease{newest}).first
                               : leases_.find(generation);
  if (lease == leases_.end()) return nullptr;
  lease->second.end = Clock::now() + duration_;
  return is_newest ? std::move(newest) : lease->second.snapshot;
}

void SnapshotLeases::Expire(Deadline now) {
  std::map<uint64_t, Lease> expired;
  const MutexLock lock(mutex_);
  while (!leases_.empty()) {
    const auto first =
        std::ranges::min_element(leases_, {}, [](const auto& lease) { return lease.second.end; });
    if (first->second.end > now && leases_.size() <= kCapacity) break;
    expired.insert(leases_.extract(first));
  }
}

}  // namespace fieldstone::shard
