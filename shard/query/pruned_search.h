#pragma once

#include <cstdint>
#include <span>

#include "common/query/compiled_query.h"
#include "shard/query/segment_search.h"
#include "shard/segment/kernels/kernels.h"

namespace fieldstone::shard {

// Block-max top-k evaluation. It finds the same hits as SearchExhaustively(). Not thread-safe.
//
// A term's score depends on one number for each posting, its impact, however many fields there are.
// The impacts are stored as bytes in a tree of blocks, ranges and documents, with the maximum at
// each node. Summing those over the query's terms bounds 64 nodes at a time. Ranges are visited
// best first, then their documents, and only a document whose bound reaches the k-th best score so
// far is scored exactly.
class PrunedSearch {
 public:
  explicit PrunedSearch(SearchState& state);

  void Search(const SegmentSearch& search);

 private:
  class SegmentPass;

  // The query's combined use of one term in one field, or in all fields.
  struct TermConstraint {
    int term;
    int field;
    // The sum of the weights of the clauses that score it.
    double weight = 0;
    bool required = false;
    bool excluded = false;
  };

  TermConstraint& GetOrAddConstraint(int term, int field);
  // Returns whether the maximum impacts of the segment's terms cannot reach the threshold.
  bool IsBelowThreshold(const SegmentSearch& search, ImpactDrift drift) const;

  SearchState& state_;

  PerTerm<TermConstraint> constraints_;
};

}  // namespace fieldstone::shard
