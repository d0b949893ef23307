#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "broker/catalog/cluster.h"
#include "broker/search/response_builder.h"
#include "broker/search/score_detail_collector.h"
#include "broker/search/search_context.h"
#include "broker/search/search_timer.h"
#include "common/base/deadline.h"
#include "common/base/executor.h"
#include "common/base/thread_pool.h"
#include "common/shard_api/shard_search.h"
#include "fieldstone/v1/search.pb.h"

namespace fieldstone::broker {

// Longer timeouts are clamped to this, so that deadline arithmetic cannot overflow.
inline constexpr std::chrono::hours kMaxSearchTimeout{24};

// Coordinates the shard phases of a search (plan, rank, fetch), then has ResponseBuilder build the
// response. It runs one search at a time, and reuses its memory.
//
// A rank round sums the shards' statistics, and each shard ranks under the sum. If a shard then
// corrects its statistics, or fails in a search that allows partial results, all hits are discarded
// and the round is repeated, so hits scored under different statistics are never merged. Shards
// keep their snapshots between rounds, so corrected statistics stay correct.
//
// Use it only on the thread of its executor, which it never blocks. If all shards respond
// synchronously, Start() completes the whole search.
class SearchCoordinator {
 public:
  // Work that is too slow for `executor` runs on `workers`, unless that is null. `on_done` is
  // called on `executor`, and may start the next search or destroy this object.
  SearchCoordinator(Cluster& cluster, Executor& executor, ThreadPool* workers,
                    std::function<void(absl::Status)> on_done);

  // `request`, `response`, `score_details` (which may be null) and the calling thread's trace
  // context must stay valid until `on_done` is called.
  void Start(const v1::SearchRequest& request, Clock::duration timeout,
             v1::SearchResponse& response, ScoreDetailCollector* score_details = nullptr);

  // Makes the search in progress finish soon, usually with CANCELLED.
  void Cancel();

 private:
  using ShardState = SearchContext::ShardState;

  enum class Step : uint8_t { kRank, kFetch };

  // The phases, in order. Each ends by starting another, after which it must not access members,
  // because `on_done_` may have destroyed this object.
  void FetchCatalog();
  void StartPlanning(const ClusterView::Collection& collection);
  void BeginShardSearches(const ClusterView::Collection& collection, absl::Status plan_status);
  void RunRankRound();
  void FetchDocuments();
  void BuildResponse();
  void Finish(absl::Status status);

  // Returns null if `view_` does not have the request's collection.
  const ClusterView::Collection* FindCollection() const;
  absl::Status BuildPlan(const ClusterView::Collection& collection);
  // A later page needs every shard that the first page had.
  bool AllowsPartialResults() const { return context_.request->allow_partial() && !IsLaterPage(); }
  bool IsLaterPage() const { return context_.pagination && !context_.pagination->is_first_page(); }
  ResponseBuilder MakeResponseBuilder() { return {cluster_.shards, context_, *response_}; }

  // Calls `start_step` with each active shard, and FinishStep() once all have completed.
  // `start_step` returns whether the shard completed synchronously.
  template <typename StartStep>
  void RunStep(Step step, const StartStep& start_step);
  void OnShardStepDone(int shard);
  void HandleStepResult(int shard);
  void FinishStep();

  // Schedules a catalog fetch, excludes the shard or fails the search, depending on `error`, which
  // already names the shard.
  void HandleShardError(int shard, absl::Status error);
  // Records the search's first error, and cancels the pending steps.
  void AbortSearch(absl::Status error);
  // Fails the search, or restarts it from the catalog or with a new round, if the last step
  // requires that. Returns whether it did.
  bool RetryOrFail();

  void EnsureShardStates(int shard_count);
  void EndShardSearches();

  Cluster& cluster_;
  Executor& executor_;
  ThreadPool* const workers_;
  const std::function<void(absl::Status)> on_done_;
  ClusterViewPtr view_;

  // The search in progress.
  SearchJob job_;
  SearchContext context_;
  v1::SearchResponse* response_ = nullptr;
  // Set if the request has `explain` and the caller gave no collector.
  std::unique_ptr<ScoreDetailCollector> owned_score_details_;
  SearchTimer timer_;
  std::string encoded_plan_;
  int active_shard_count_ = 0;
  int catalog_fetch_count_ = 0;
  int round_count_ = 0;

  // The step in progress, and its outcome so far.
  Step step_ = Step::kRank;
  int pending_shard_count_ = 0;
  absl::Status error_;
  bool catalog_changed_ = false;
  bool statistics_changed_ = false;
};

}  // namespace fieldstone::broker
