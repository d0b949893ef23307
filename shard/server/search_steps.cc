#include "shard/server/search_steps.h"

#include <vector>

#include "common/base/json_object.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"
#include "common/base/work_meter.h"
#include "common/schema/document_json.h"
#include "common/shard_api/wire_conversion.h"
#include "fieldstone/shard/v1/plan.pb.h"

namespace fieldstone::shard {

absl::Status Interruption::Check() const {
  if (cancelled.load(std::memory_order_relaxed)) return absl::CancelledError("cancelled");
  return CheckDeadline(deadline);
}

std::optional<uint64_t> GetLease(const SearchPlan& plan, uint64_t generation) {
  return plan.options != nullptr && plan.options->lease() ? std::optional(generation)
                                                          : std::nullopt;
}

bool RankStep::IsExpensive() const {
  if (evaluation == EvaluationMode::kExhaustive || searcher.IsExpensive()) return true;
  constexpr size_t kMaxInlinePostings = 2000;
  // Looking up an id may read the disk.
  return evidence &&
         (!evidence_ids.empty() || plan.k * plan.query.terms.size() > kMaxInlinePostings);
}

absl::StatusOr<ShardStepResult::Kind> RankStep::Run(const Interruption& interruption,
                                                    ShardStepResult& result) const {
  const ExecutionOptions options = {.floor = floor,
                                    .evaluation = evaluation,
                                    .interrupt = [&interruption] { return interruption.Check(); }};
  ASSIGN_OR_RETURN(const bool statistics_changed, searcher.Prepare(options));
  if (assumed_statistics != nullptr ? searcher.statistics() != *assumed_statistics
                                    : statistics_changed) {
    return ShardStepResult::Kind::kCorrected;
  }
  ASSIGN_OR_RETURN(result.hits, searcher.Search(weights, options));
  if (plan.options != nullptr) result.aggregations.Swap(&searcher.aggregations());
  if (evidence) {
    ASSIGN_OR_RETURN(result.evidence, searcher.GatherEvidence(result.hits, evidence_ids, options));
  }
  return ShardStepResult::Kind::kDone;
}

absl::StatusOr<ShardStepResult::Kind> FetchStep::Run(const Interruption& interruption,
                                                     ShardStepResult& result) const {
  // Selecting keys from a smaller document costs more than sending all of it.
  constexpr size_t kMinProjectionBytes = 4 << 10;
  std::vector<fieldstone::v1::Document> documents;
  documents.reserve(addresses.size());
  size_t total_bytes = 0;
  for (const uint64_t address : addresses) {
    RETURN_IF_ERROR(interruption.Check());
    ASSIGN_OR_RETURN(documents.emplace_back(), snapshot.Fetch(address));
    std::string& json = *documents.back().mutable_json();
    if (!keys.empty() && json.size() > kMinProjectionBytes) {
      ASSIGN_OR_RETURN(json, SelectKeys(json, keys));
    }
    total_bytes += json.size();
    if (total_bytes > kMaxRequestBytes) return DocumentsTooLargeError();
  }
  result.documents = std::move(documents);
  return ShardStepResult::Kind::kDone;
}

}  // namespace fieldstone::shard
