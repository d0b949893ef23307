#include "shard/segment/live_segment.h"

#include <optional>

#include "shard/segment/deleted_docs.h"
#include "shard/segment/segment.h"

namespace fieldstone::shard {

bool LiveSegment::IsLive(uint32_t doc_id) const {
  return deletions == nullptr || !deletions->Contains(doc_id);
}

Totals LiveSegment::ComputeLiveTotals() const {
  Totals totals = segment->totals();
  if (deletions != nullptr) totals -= deletions->totals();
  return totals;
}

absl::Status LiveSegment::Delete(std::span<const uint64_t> sequences) {
  PageLease lease(segment->pages().cache());
  std::vector<uint32_t> doc_ids;
  for (const uint64_t sequence : sequences) {
    if (const std::optional<uint32_t> doc_id = segment->FindSequence(sequence, lease)) {
      doc_ids.push_back(*doc_id);
    }
  }
  if (doc_ids.empty()) return lease.status();
  auto next = std::make_shared<const DeletedDocs>(*segment, deletions.get(), doc_ids, lease);
  if (lease.status().ok()) deletions = std::move(next);
  return lease.status();
}

Totals ComputeLiveTotals(std::span<const LiveSegment> segments) {
  Totals totals;
  for (const LiveSegment& segment : segments) totals += segment.ComputeLiveTotals();
  return totals;
}

}  // namespace fieldstone::shard
