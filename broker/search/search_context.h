#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "broker/search/hit_merger.h"
#include "broker/search/pagination.h"
#include "broker/search/score_detail_collector.h"
#include "common/base/deadline.h"
#include "common/query/search_plan.h"
#include "common/scoring/statistics.h"
#include "common/shard_api/shard_search.h"
#include "fieldstone/v1/search.pb.h"

namespace fieldstone::broker {

// The state of one search, which SearchCoordinator fills in and ResponseBuilder reads. It is reused
// for successive searches. Only one thread accesses it at a time.
struct SearchContext {
  struct ShardState {
    bool is_active() const { return exclusion_cause.ok(); }
    ShardStepResult& result() const { return search->step_result(); }

    std::unique_ptr<ShardSearch> search;
    // Why a partial search continues without this shard; OK if it does not.
    absl::Status exclusion_cause;
    // Whether a step is in progress.
    bool is_pending = false;
    // From the last rank step.
    bool is_lagging = false;
    // The addresses of this shard's hits in `top_hits`, best first.
    std::vector<uint64_t> fetch_addresses;
  };

  // Returns the collection-wide statistics over the active shards.
  Statistics SumStatistics() const {
    Statistics sum;
    for (const int shard : shard_numbers) {
      if (shards[shard].is_active()) sum += shards[shard].search->statistics();
    }
    return sum;
  }

  const v1::SearchRequest* request = nullptr;
  Deadline deadline;
  // Set if the request is paginated.
  std::optional<Pagination> pagination;
  // Null unless the search explains its hits or gathers evidence.
  ScoreDetailCollector* score_details = nullptr;

  // Owned by the coordinator's cluster view.
  const Schema* schema = nullptr;
  std::optional<SearchPlan> plan;
  // The shards that hold the collection.
  std::span<const int> shard_numbers;
  // Indexed by shard number.
  std::vector<ShardState> shards;

  // These belong to the current round.
  QueryWeights weights;
  HitMerger top_hits;
};

}  // namespace fieldstone::broker
