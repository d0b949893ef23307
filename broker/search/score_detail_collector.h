#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "broker/search/aggregation_merger.h"
#include "common/query/search_plan.h"
#include "common/scoring/profile.h"
#include "common/scoring/statistics.h"
#include "common/shard_api/shard_search.h"
#include "fieldstone/v1/search.pb.h"

namespace fieldstone::broker {

// Collects the evidence (tfs, lengths and statistics) behind one search's scores, for explanations,
// features and tuning. The caller sets `ids`, and the search sets the other members. Not
// thread-safe.
struct ScoreDetailCollector {
  // Returns INVALID_ARGUMENT if the evidence for `plan` could be too large. The limit is lower if
  // it `is_explained`.
  absl::Status CheckSize(const SearchPlan& plan, bool is_explained) const;

  // The search calls the next four methods in order once its hits are final, and again if it ranks
  // again.
  void Begin(const Schema& schema, const SearchPlan& plan, const Statistics& collection,
             const QueryWeights& weights);
  // `hit` must be an element of `step_result.hits`.
  void AddHit(const Hit& hit, ShardStepResult& step_result);
  void AddRequestedDocuments(std::span<ShardStepResult* const> step_results);
  // For a filtered search, reports a term that only filtered-out documents contain with df 0. That
  // changes no score, because the terms of the collected documents are left unchanged.
  void HideInvisibleTerms(const CompiledQuery& query, ShardAggregationsSpan aggregations);

  // Sets the explanation of each hit of `response`.
  absl::Status ExplainHits(Deadline deadline, v1::SearchResponse& response) const;

  // The documents to collect evidence for in addition to the hits.
  std::vector<std::string> ids;

  v1::Evidence evidence;
  // The profile that the search ranked with.
  Profile profile;
  v1::Profile profile_proto;
};

}  // namespace fieldstone::broker
