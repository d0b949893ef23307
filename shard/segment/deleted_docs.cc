#include "shard/segment/deleted_docs.h"

#include <bit>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "common/base/mutex.h"

namespace fieldstone::shard {

// Caches the number of deleted postings per term record. Thread-safe.
class DeletedDocs::CountCache {
 public:
  std::optional<uint32_t> Find(const TermRecord& record) const {
    const MutexLock lock(mutex_);
    const auto cached = by_record_.find({record.term_page, record.page_offset});
    return cached == by_record_.end() ? std::nullopt : std::optional(cached->second);
  }

  void Insert(const TermRecord& record, uint32_t count) {
    const MutexLock lock(mutex_);
    by_record_.try_emplace({record.term_page, record.page_offset}, count);
  }

 private:
  mutable Mutex mutex_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> by_record_ ABSL_GUARDED_BY(mutex_);
};

void DeletedDocs::Bitmap::Add(uint32_t doc_id) {
  const uint32_t range = doc_id / kFanOut;
  by_range[range] |= uint64_t{1} << doc_id % kFanOut;
  by_block[range / kFanOut] |= uint64_t{1} << range % kFanOut;
}

FIELDSTONE_POPCNT_CLONES uint32_t DeletedDocs::Bitmap::CountDeleted(const ImpactList& list) const {
  uint32_t count = 0;
  if (!list.indexed()) {
    list.ForEach([&](uint32_t doc_id, uint8_t) { count += Contains(doc_id) ? 1 : 0; });
    return count;
  }
  list.PrefetchLeaves();
  list.ForEachLeaf([this](uint32_t block) { return by_block[block]; },
                   [&](uint32_t range, const RangeIndex::Leaf& leaf) {
                     count += std::popcount(leaf.Bitmap() & by_range[range]);
                   });
  return count;
}

DeletedDocs::DeletedDocs(const Segment& segment, const DeletedDocs* earlier,
                         std::span<const uint32_t> doc_ids, PageLease& lease)
    : all_(earlier != nullptr ? earlier->all_ : Bitmap(segment)),
      added_(segment),
      totals_(earlier != nullptr ? earlier->totals_ : Totals()),
      counts_(std::make_shared<CountCache>()),
      earlier_counts_(earlier != nullptr ? earlier->counts_ : nullptr) {
  Row lengths{};
  for (const uint32_t doc_id : doc_ids) {
    if (Contains(doc_id)) continue;
    all_.Add(doc_id);
    added_.Add(doc_id);
    segment.ReadLengths(doc_id, lease, lengths);
    totals_ += ComputeDocumentTotals(lengths.data(), segment.columns().field_count);
  }
}

uint32_t DeletedDocs::CountDeleted(const TermRecord& record) const {
  constexpr uint32_t kMinCachedPostings = 64;
  if (record.list.size() < kMinCachedPostings) return CountDeleted(record.list);
  if (const std::optional<uint32_t> cached = counts_->Find(record)) return *cached;
  const std::optional<uint32_t> earlier =
      earlier_counts_ != nullptr ? earlier_counts_->Find(record) : std::nullopt;
  const uint32_t count =
      earlier ? *earlier + added_.CountDeleted(record.list) : CountDeleted(record.list);
  counts_->Insert(record, count);
  return count;
}

}  // namespace fieldstone::shard
