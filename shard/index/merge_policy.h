#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "shard/segment/range_index.h"

namespace fieldstone::shard {

// The properties of a segment that the merge policy uses.
struct SegmentSummary {
  // The count and the estimated size of its live documents.
  uint64_t documents = 0;
  uint64_t bytes = 0;
  double deleted_fraction = 0;
  // The largest factor, up or down, by which an average field length has changed since it was
  // written.
  double drift = 1;
  // Whether its impacts are for another profile than the serving one.
  bool is_stale = false;
  bool is_stored = true;
  // Whether it is already being merged.
  bool is_merging = false;
};

// The segments [first, end). Only adjacent segments merge, which keeps documents in insertion
// order. Related documents tend to arrive together, so that keeps range bounds tight.
struct MergeWindow {
  size_t first;
  size_t end;
  bool operator==(const MergeWindow&) const = default;
};

// The current write load, which decides how eagerly segments merge.
enum class WriteLoad : uint8_t {
  // A bulk load is under way, so merge only what keeps the number of segments logarithmic.
  kBulk,
  // A bulk load without concurrent searches, so most merging can wait until it ends.
  kUnsearchedBulk,
  // Writes are few or none, so spend the time on making searches faster.
  kLight,
};

// None of the following functions plans a segment of more than `max_documents`.

// Returns the longest window without a busy segment that is worth merging, if there is one.
std::optional<MergeWindow> PickMerge(std::span<const SegmentSummary> segments, WriteLoad load,
                                     uint64_t max_documents = kMaxSegmentDocuments);

// Returns a run of in-memory segments to store: one with at least `min_bytes`, or one that precedes
// a stored segment, which the manifest cannot list until then.
std::optional<MergeWindow> PickRunToStore(std::span<const SegmentSummary> segments,
                                          uint64_t min_bytes,
                                          uint64_t max_documents = kMaxSegmentDocuments);

// Returns the merges that leave as few segments as the size limits allow, all stored, with no
// deleted document, no drift and no stale impacts.
std::vector<MergeWindow> PlanCompaction(std::span<const SegmentSummary> segments,
                                        uint64_t max_documents = kMaxSegmentDocuments);

}  // namespace fieldstone::shard
