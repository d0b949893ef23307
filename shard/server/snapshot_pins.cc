#include "shard/server/snapshot_pins.h"

#include <algorithm>

#include "common/base/random_id.h"

namespace fieldstone::shard {

// Pins start at a random value, so that one from before a reconnection or restart matches nothing.
SnapshotPins::SnapshotPins() : last_pin_(GenerateRandomId() / 2) {}

uint64_t SnapshotPins::Pin(const std::shared_ptr<const Snapshot>& snapshot, Deadline expiry) {
  const auto entry_it = std::ranges::find(entries_, snapshot, &Entry::snapshot);
  if (entry_it != entries_.end()) {
    entry_it->expiry = std::max(entry_it->expiry, expiry);
    return entry_it->pin;
  }
  if (entries_.size() == kCapacity) {
    entries_.erase(std::ranges::min_element(entries_, {}, &Entry::expiry));
  }
  entries_.push_back({.pin = ++last_pin_, .snapshot = snapshot, .expiry = expiry});
  return last_pin_;
}

std::shared_ptr<const Snapshot> SnapshotPins::Find(uint64_t pin) const {
  const auto entry_it = std::ranges::find(entries_, pin, &Entry::pin);
  return entry_it == entries_.end() ? nullptr : entry_it->snapshot;
}

Deadline SnapshotPins::Expire(Deadline now) {
  std::erase_if(entries_, [now](const Entry& entry) { return entry.expiry <= now; });
  if (entries_.empty()) return kNoDeadline;
  return std::ranges::min_element(entries_, {}, &Entry::expiry)->expiry;
}

}  // namespace fieldstone::shard
