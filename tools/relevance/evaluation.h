#pragma once

#include <chrono>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/api/client.h"
#include "tools/relevance/comparison.h"
#include "tools/relevance/judgments.h"
#include "tools/relevance/measures.h"

// Runs judged queries, or reads a TREC run, and measures the rankings.
namespace fieldstone::relevance {

// The default number of hits measured per query, as in TREC.
inline constexpr int kDefaultDepth = 1000;

// A search request template that can be run with any query's text. `client` must outlive it.
struct Searcher {
  // Returns the request for `query`. It asks for one extra hit if the query may drop one.
  v1::SearchRequest MakeRequest(const JudgedQuery& query) const;
  // Runs `query`, and removes the hit that it drops from the response.
  absl::StatusOr<v1::SearchResponse> Search(const JudgedQuery& query) const;

  Client* client = nullptr;
  v1::SearchRequest request;
  std::chrono::milliseconds timeout{};
};

// Prefixes the message of `error` with the query's `id`, unless `id` is empty.
absl::Status AnnotateWithQueryId(const std::string& id, const absl::Status& error);

// Calls `work` with the index of each query, like ForEachInParallel(). An error names its query.
absl::Status ForEachQuery(std::span<const JudgedQuery> queries,
                          absl::FunctionRef<absl::Status(size_t)> work);

// Runs every query, and returns the relevant hits of each.
absl::StatusOr<std::vector<RelevantHits>> SearchAll(const Searcher& searcher,
                                                    std::span<const JudgedQuery> queries);

// Like SearchAll(), from the first `depth` hits of each query in a TREC run file, whose lines are
// `query Q0 document rank score name`. Hits are ordered by rank, and ties as in trec_eval: by
// descending score, then descending id. A query that is not in the run has no hits.
absl::StatusOr<std::vector<RelevantHits>> ReadRun(const std::string& path,
                                                  std::span<const JudgedQuery> queries, int depth);

// Returns `measure` for each query. `relevant_hits` is parallel to `queries`.
QueryValues ComputeMeasureValues(const Measure& measure,
                                 std::span<const RelevantHits> relevant_hits,
                                 std::span<const JudgedQuery> queries);

}  // namespace fieldstone::relevance
