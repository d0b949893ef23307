#pragma once

#include <vector>

#include "absl/status/status.h"
#include "broker/catalog/shard_registry.h"
#include "broker/search/aggregation_merger.h"
#include "broker/search/search_context.h"
#include "fieldstone/v1/search.pb.h"

namespace fieldstone::broker {

// Builds a SearchResponse from the shards' results in a SearchContext: hits, the page token,
// aggregations, the spelling suggestion, explanations, documents and snippets. It calls no shard.
// Not thread-safe.
class ResponseBuilder {
 public:
  // The arguments must outlive the builder.
  ResponseBuilder(const ShardRegistry& registry, SearchContext& context,
                  v1::SearchResponse& response)
      : registry_(registry), context_(context), response_(response) {}

  // Call this after each round whose statistics every shard confirmed, before fetching. It sets the
  // page token, removes the extra hit that pagination requests, and collects the evidence.
  void FinishRanking();

  // Adds the hits' ids and scores, and the unreachable and lagging shards. Call it once, after the
  // last shard step. `round_count` is the number of rank rounds.
  void AddHits(int round_count);

  // Whether the request asks for anything that AddDetails() adds.
  bool NeedsDetails() const;
  // Whether AddDetails() may be too slow for an event loop.
  bool AreDetailsExpensive() const;
  // Adds the rest of the response, after AddHits(). It can run on a worker thread.
  absl::Status AddDetails();

 private:
  void SetNextPageToken();
  void CollectEvidence();
  absl::Status AttachDocuments();
  bool NeedsFormatting() const;
  // Returns those of the active shards; empty if the plan has no options.
  std::vector<const shard::v1::ShardAggregations*> GetShardAggregations() const;

  const ShardRegistry& registry_;
  SearchContext& context_;
  v1::SearchResponse& response_;
};

}  // namespace fieldstone::broker
