#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/scoring/hit.h"
#include "shard/query/document_set.h"
#include "shard/query/segment_search.h"
#include "shard/searcher.h"

namespace fieldstone::shard {

// Selects a shard's hits, one segment per call, so that the loop over documents makes no virtual
// call. Every collector serializes its hits in RanksBefore() order, by which broker::HitMerger
// merges them across shards. An instance serves one search. Not thread-safe.
class Collector {
 public:
  virtual ~Collector() = default;

  // Whether Collect() needs `candidates` to be exactly the matches.
  virtual bool NeedsExactMatches() const = 0;

  // Collects the matches of one segment that are in `candidates`, a set of live documents, or all
  // matches if that is nullopt. Errors are reported through the search's lease.
  virtual void Collect(const SegmentSearch& search, std::optional<DocumentSet> candidates) = 0;

  // Returns the top k hits, best first. Call it once, and only if the lease has not failed. The ids
  // are valid as long as the lease.
  virtual std::vector<Hit> Serialize() = 0;
};

// Returns the collector for the plan of `state`, which must have options. The hits' sort keys are
// stored in `sort_keys`. `state` must outlive the collector.
std::unique_ptr<Collector> CreateCollector(SearchState& state, EvaluationMode evaluation,
                                           std::deque<std::string>& sort_keys);

}  // namespace fieldstone::shard
