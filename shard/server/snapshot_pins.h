#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "common/base/deadline.h"

namespace fieldstone::shard {

class Snapshot;

// Keeps snapshots alive between the steps of remote searches. A pin belongs to a snapshot rather
// than to a search, so there are few of them, and they expire instead of being released. Not
// thread-safe.
class SnapshotPins {
 public:
  // The maximum number of pins. Beyond it, the one that expires first is evicted.
  static constexpr size_t kCapacity = 256;

  SnapshotPins();

  // Keeps `snapshot` alive at least until `expiry`. Returns its pin, which is nonzero.
  uint64_t Pin(const std::shared_ptr<const Snapshot>& snapshot, Deadline expiry);

  // Returns null if `pin` has expired, was evicted, or came from another instance.
  std::shared_ptr<const Snapshot> Find(uint64_t pin) const;

  // Drops the pins that have expired by `now`. Returns the next expiry, or kNoDeadline.
  Deadline Expire(Deadline now);

 private:
  struct Entry {
    uint64_t pin;
    std::shared_ptr<const Snapshot> snapshot;
    Deadline expiry;
  };

  std::vector<Entry> entries_;
  uint64_t last_pin_;
};

}  // namespace fieldstone::shard
