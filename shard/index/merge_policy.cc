#include "shard/index/merge_policy.h"

#include <algorithm>

#include "shard/segment/range_index.h"

namespace fieldstone::shard {
namespace {

// Offsets within a term's lists and positions have 32 bits.
constexpr uint64_t kMaxSegmentBytes = uint64_t{2} << 30;
// Every segment costs each query about a microsecond, and this much merges in under 0.1 s.
constexpr uint64_t kCheapMergeBytes = 8 << 20;
constexpr size_t kSegmentsPerTier = 12;
// Segments merged during a load are merged again after it, so only concurrent searches justify
// that.
constexpr size_t kSegmentsPerUnsearchedTier = 128;

struct MergeTotals {
  // Adds `segment`. Returns false if there are now several that together exceed the limits of one.
  bool Add(const SegmentSummary& segment) {
    documents += segment.documents;
    bytes += segment.bytes;
    largest = std::max(largest, segment.bytes);
    return ++segments == 1 || (documents <= max_documents && bytes <= kMaxSegmentBytes);
  }

  uint64_t max_documents;
  size_t segments = 0;
  uint64_t documents = 0;
  uint64_t bytes = 0;
  uint64_t largest = 0;
};

// A merge must grow even its largest input by a fixed factor, so that no posting is rewritten more
// than a logarithmic number of times.
bool IsWorthMerging(const MergeTotals& sum, WriteLoad load) {
  if (load == WriteLoad::kLight) return 5 * sum.largest <= 4 * sum.bytes;
  if (sum.bytes <= kCheapMergeBytes && 3 * sum.largest <= 2 * sum.bytes) return true;
  const size_t tier = load == WriteLoad::kBulk ? kSegmentsPerTier : kSegmentsPerUnsearchedTier;
  return sum.segments >= tier && 4 * sum.largest <= sum.bytes;
}

bool IsWorthRewriting(const SegmentSummary& segment, WriteLoad load) {
  if (load != WriteLoad::kLight) return segment.deleted_fraction > 0.5;
  return segment.is_stale || segment.deleted_fraction > 0.15 || segment.drift > 1.15;
}

}  // namespace

std::optional<MergeWindow> PickMerge(std::span<const SegmentSummary> segments, WriteLoad load,
                                     uint64_t max_documents) {
  std::optional<MergeWindow> longest;
  for (size_t first = 0; first < segments.size(); ++first) {
    MergeTotals sum{max_documents};
    for (size_t last = first;
         last < segments.size() && !segments[last].is_merging && sum.Add(segments[last]); ++last) {
      const size_t count = last + 1 - first;
      const bool is_worthwhile =
          count == 1 ? IsWorthRewriting(segments[first], load) : IsWorthMerging(sum, load);
      if (is_worthwhile && (!longest || count > longest->end - longest->first))
        longest = {first, last + 1};
    }
  }
  return longest;
}

std::optional<MergeWindow> PickRunToStore(std::span<const SegmentSummary> segments,
                                          uint64_t min_bytes, uint64_t max_documents) {
  for (size_t first = 0; first < segments.size(); ++first) {
    MergeTotals sum{max_documents};
    size_t end = first;
    while (end < segments.size() && !segments[end].is_stored && !segments[end].is_merging &&
           sum.Add(segments[end])) {
      ++end;
    }
    if (end == first) continue;
    if (sum.bytes >= min_bytes || (end < segments.size() && segments[end].is_stored)) {
      return MergeWindow{first, end};
    }
    first = end;
  }
  return std::nullopt;
}

std::vector<MergeWindow> PlanCompaction(std::span<const SegmentSummary> segments,
                                        uint64_t max_documents) {
  std::vector<MergeWindow> merges;
  for (size_t first = 0, end = 0; first < segments.size(); first = end) {
    const SegmentSummary& segment = segments[first];
    MergeTotals sum{max_documents};
    sum.Add(segment);
    for (end = first + 1; end < segments.size() && sum.Add(segments[end]);) ++end;
    if (end - first > 1 || !segment.is_stored || segment.is_stale || segment.deleted_fraction > 0 ||
        segment.drift > 1.01) {
      merges.push_back({first, end});
    }
  }
  return merges;
}

}  // namespace fieldstone::shard
