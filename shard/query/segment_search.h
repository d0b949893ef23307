#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/hash.h"
#include "common/query/search_plan.h"
#include "common/scoring/similarity.h"
#include "shard/query/top_k_queue.h"
#include "shard/segment/deleted_docs.h"
#include "shard/segment/kernels/kernels.h"
#include "shard/segment/segment.h"

namespace fieldstone::shard {

class SegmentBoost;
class DerivedCache;

// The state that all segments of one search share. Not thread-safe.
struct SearchState {
  // Returns false if the search has failed or been interrupted. Call it after every few
  // microseconds of work; `extra_units` accounts for more than that, in WorkMeter units.
  bool ChargeWork(uint64_t extra_units = 0) {
    return lease.meter().Charge(WorkMeter::kUnitsPerPoll / 64 + extra_units);
  }
  // Like ChargeWork(), but always polls. Call it before a millisecond or more of work.
  bool PollInterrupt() { return lease.meter().Poll(); }

  const SearchPlan& plan;
  const Kernels& kernels;
  const Similarity similarity;
  // Similarity::ComputeTermWeight() of each term of the query.
  PerTerm<double> term_weights;
  // Set if the title rules apply.
  std::optional<int> title_field;
  // The common grams of the required phrases, which every match contains.
  std::vector<std::string> common_grams;
  PageLease& lease;
  DerivedCache& derived_cache;
  TopKQueue top_k;
  uint64_t documents_scored = 0;
};

// One query term in one segment.
struct SegmentTerm {
  TermRecord record;
  // The number of its postings that belong to deleted documents.
  uint32_t deleted_count = 0;
};

// The inputs for searching one segment.
struct SegmentSearch {
  bool IsHidden(uint32_t document) const {
    return hidden != nullptr && ((hidden[document / kFanOut] >> document % kFanOut) & 1) != 0;
  }

  ImpactList FindCommonGram(std::string_view gram, PageLease& lease) const {
    return segment.Find(gram, StableHash(gram), lease).list;
  }

  const Segment& segment;
  // Null if the segment has no deleted documents.
  const DeletedDocs* deletions;
  // The segment's index in its snapshot.
  uint32_t segment_index;
  // One per query term.
  std::span<const SegmentTerm> terms;
  // The documents that must not be hits, as one 64-bit word per range. Null if there are none.
  const uint64_t* hidden = deletions == nullptr ? nullptr : deletions->by_range().data();
  // Whether `hidden` includes live documents.
  bool has_filter = false;
  // Null if the search has no boost.
  const SegmentBoost* boost = nullptr;
};

}  // namespace fieldstone::shard
