#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "common/base/deadline.h"
#include "common/base/mutex.h"
#include "shard/segment/impact_list.h"
#include "shard/segment/page_cache.h"
#include "shard/segment/segment.h"

namespace fieldstone::shard {

// Caches data that searches derive from segments, with two-generation eviction. No entry depends on
// deletions or on later statistics, so an entry stays valid for the lifetime of its segment.
// Thread-safe.
class DerivedCache {
 public:
  enum class Kind : uint8_t { kImpacts, kUnion, kFilter, kBoost, kWordTrie };

  struct Entry {
    // Encodes `impacts` into `bytes`, and sets `list`.
    void SetList(const Impacts& impacts, uint32_t blocks);

    std::string bytes;
    // A view of `bytes`, for the kinds that are lists.
    ImpactList list;
    // Unique within the process.
    uint64_t serial = AllocateSerial();
  };
  using Handle = std::shared_ptr<const Entry>;

  // The cache uses `budget_bytes` plus the unused budget of `pages`, which must outlive it. An
  // entry without a hit within `unused_entry_ttl` can be evicted even if there is space, because
  // one-off profiles and filters would otherwise fill any budget.
  DerivedCache(size_t budget_bytes, const PageCache& pages,
               Clock::duration unused_entry_ttl = std::chrono::minutes(5))
      : budget_bytes_(budget_bytes), pages_(pages), unused_entry_ttl_(unused_entry_ttl) {}

  struct Key {
    Key(Kind kind, const Segment& source_segment);

    // Must be owned by a shared_ptr.
    const Segment& segment;
    // The caller appends everything else that the entry depends on.
    std::string bytes;
  };

  // Returns the entry for `key`, and calls `make` on a miss. Its result is cached unless it is null
  // or `lease`, which `make` reads under, has failed.
  template <typename Make>
  Handle Get(const Key& key, const PageLease& lease, Make make) {
    if (Handle cached = Find(key.bytes)) return cached;
    Handle entry = make();
    if (entry != nullptr && lease.status().ok()) {
      const MutexLock lock(mutex_);
      InsertLocked(key.bytes,
                   {entry, key.segment.weak_from_this(), Clock::now() + unused_entry_ttl_});
    }
    return entry;
  }

  size_t size() const;

 private:
  struct Slot {
    Handle entry;
    std::weak_ptr<const Segment> segment;
    Deadline expiry;
  };
  using Generation = absl::flat_hash_map<std::string, Slot>;

  static uint64_t AllocateSerial();
  Handle Find(const std::string& key);
  void InsertLocked(const std::string& key, const Slot& slot) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Removes the entries that have expired or whose segments have been destroyed.
  void RemoveExpiredLocked() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const size_t budget_bytes_;
  const PageCache& pages_;
  const Clock::duration unused_entry_ttl_;
  mutable Mutex mutex_;
  // When `recent_` exceeds half the budget, it replaces `old_`. A hit in `old_` promotes the entry.
  Generation recent_ ABSL_GUARDED_BY(mutex_);
  Generation old_ ABSL_GUARDED_BY(mutex_);
  size_t recent_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  // The size of both generations after the last RemoveExpiredLocked(), and the bytes inserted
  // since.
  size_t swept_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t unswept_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace fieldstone::shard
