#include "shard/query/derived_cache.h"

#include <atomic>
#include <utility>

#include "common/telemetry/metrics.h"
#include "shard/segment/bytes.h"

namespace fieldstone::shard {
namespace {

constexpr size_t kCacheEntryOverheadBytes = 256;

size_t GetCacheCharge(const std::string& key, const DerivedCache::Entry& entry) {
  return entry.bytes.capacity() + key.size() + kCacheEntryOverheadBytes;
}

const telemetry::Counter kDerivedCacheLookups(
    "fieldstone_derived_cache_lookups_total",
    "Lookups of filters, unions, boosts and other profiles' bounds.");
const telemetry::Counter kDerivedCacheMisses("fieldstone_derived_cache_misses_total",
                                             "Lookups that missed, and computed their entry.");

}  // namespace

void DerivedCache::Entry::SetList(const Impacts& impacts, uint32_t blocks) {
  ImpactList::Encode(impacts.documents, impacts.bytes, blocks, bytes);
  AppendZeros(bytes, kReadPadding);
  bytes.shrink_to_fit();
  list = ImpactList(bytes.data(), impacts.documents.size(), blocks);
}

uint64_t DerivedCache::AllocateSerial() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

DerivedCache::Key::Key(Kind kind, const Segment& source_segment) : segment(source_segment) {
  bytes.reserve(kCacheEntryOverheadBytes);
  Append(bytes, kind);
  Append(bytes, segment.serial());
}

DerivedCache::Handle DerivedCache::Find(const std::string& key) {
  kDerivedCacheLookups.Add();
  const MutexLock lock(mutex_);
  if (const auto found = recent_.find(key); found != recent_.end()) {
    found->second.expiry = kNoDeadline;
    return found->second.entry;
  }
  auto promoted = old_.extract(key);
  if (promoted.empty()) {
    kDerivedCacheMisses.Add();
    return nullptr;
  }
  promoted.mapped().expiry = kNoDeadline;
  InsertLocked(key, promoted.mapped());
  return promoted.mapped().entry;
}

size_t DerivedCache::size() const {
  const MutexLock lock(mutex_);
  return recent_.size() + old_.size();
}

void DerivedCache::InsertLocked(const std::string& key, const Slot& slot) {
  // Under steady writes most segments live for about a second, and their entries would fill any
  // budget.
  if (unswept_bytes_ > swept_bytes_ / 4) RemoveExpiredLocked();
  if (recent_bytes_ > (budget_bytes_ + pages_.free_bytes()) / 2) {
    old_ = std::exchange(recent_, {});
    recent_bytes_ = 0;
  }
  const size_t bytes = GetCacheCharge(key, *slot.entry);
  recent_bytes_ += bytes;
  unswept_bytes_ += bytes;
  recent_.emplace(key, slot);
}

void DerivedCache::RemoveExpiredLocked() {
  const auto sweep = [now = Clock::now()](Generation& entries) {
    absl::erase_if(entries, [now](const auto& entry) {
      return entry.second.expiry <= now || entry.second.segment.expired();
    });
    size_t bytes = 0;
    for (const auto& [key, slot] : entries) bytes += GetCacheCharge(key, *slot.entry);
    return bytes;
  };
  recent_bytes_ = sweep(recent_);
  swept_bytes_ = recent_bytes_ + sweep(old_);
  unswept_bytes_ = 0;
}

}  // namespace fieldstone::shard
