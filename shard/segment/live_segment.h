#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "common/scoring/statistics.h"

namespace fieldstone::shard {

class DeletedDocs;
class Segment;

// A segment together with its deletions, which define its live docs.
struct LiveSegment {
  bool IsLive(uint32_t doc_id) const;
  Totals ComputeLiveTotals() const;

  // Deletes the documents with the given sequence numbers, ignoring numbers that the segment lacks.
  // Earlier copies of this object are unaffected.
  absl::Status Delete(std::span<const uint64_t> sequences);

  std::shared_ptr<const Segment> segment;
  // Null if no document is deleted.
  std::shared_ptr<const DeletedDocs> deletions;
};

Totals ComputeLiveTotals(std::span<const LiveSegment> segments);

}  // namespace fieldstone::shard
