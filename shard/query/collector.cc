#include "shard/query/collector.h"

#include "fieldstone/shard/v1/plan.pb.h"
#include "shard/query/top_field_collector.h"
#include "shard/query/top_score_collector.h"

namespace fieldstone::shard {

std::unique_ptr<Collector> CreateCollector(SearchState& state, EvaluationMode evaluation,
                                           std::deque<std::string>& sort_keys) {
  if (state.plan.options->sort().empty())
    return std::make_unique<TopScoreCollector>(state, evaluation);
  return std::make_unique<TopFieldCollector>(state, evaluation, sort_keys);
}

}  // namespace fieldstone::shard
