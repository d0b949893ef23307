#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/deadline.h"
#include "common/scoring/hit.h"
#include "common/shard_api/shard_search.h"
#include "shard/searcher.h"
#include "shard/snapshot.h"

// The rank and fetch steps of a search, which the in-process client and the gRPC server share.
namespace fieldstone::shard {

// The conditions under which a running step stops early.
struct Interruption {
  // Returns CANCELLED if `cancelled` is set, and DEADLINE_EXCEEDED after `deadline`.
  absl::Status Check() const;

  Deadline deadline = kNoDeadline;
  // May be set by another thread while the step runs.
  std::atomic<bool> cancelled = false;
};

// The inputs of a rank step. It owns none of them.
struct RankStep {
  // Returns whether the step is too slow for a thread that other requests wait for.
  bool IsExpensive() const;

  // Verifies the statistics behind `weights`, and returns kCorrected if they were wrong. Otherwise
  // sets the hits, aggregations and evidence of `result`.
  absl::StatusOr<ShardStepResult::Kind> Run(const Interruption& interruption,
                                            ShardStepResult& result) const;

  const SearchPlan& plan;
  // Opened on `plan`.
  Searcher& searcher;
  const QueryWeights& weights;
  // This shard's statistics as the broker estimated them. Null if it read them from `searcher`.
  const Statistics* assumed_statistics = nullptr;
  Rank floor;
  EvaluationMode evaluation = EvaluationMode::kPruned;
  // As in SearchJob.
  bool evidence = false;
  std::span<const std::string> evidence_ids;
};

// The inputs of a fetch step, which may always block on the disk. It owns none of them.
struct FetchStep {
  // Sets the documents of `result`. Returns RESOURCE_EXHAUSTED if they exceed kMaxRequestBytes.
  absl::StatusOr<ShardStepResult::Kind> Run(const Interruption& interruption,
                                            ShardStepResult& result) const;

  const Snapshot& snapshot;
  std::span<const uint64_t> addresses;
  // If not empty, large documents are reduced to these top-level keys.
  const google::protobuf::RepeatedPtrField<std::string>& keys;
};

// Sets `result` to kFailed with `error`.
inline void FailStep(absl::Status error, ShardStepResult& result) {
  result.kind = ShardStepResult::Kind::kFailed;
  result.error = std::move(error);
}

// Runs a RankStep or a FetchStep, and records its outcome in `result`.
template <typename Step>
void RunStep(const Step& step, const Interruption& interruption, bool report_work_time,
             ShardStepResult& result) {
  const Deadline start = report_work_time ? Clock::now() : Deadline();
  const absl::StatusOr<ShardStepResult::Kind> kind = step.Run(interruption, result);
  result.kind = kind.value_or(ShardStepResult::Kind::kFailed);
  result.error = kind.status();
  if (report_work_time) {
    result.work_time = std::chrono::duration_cast<std::chrono::microseconds>(Clock::now() - start);
  }
}

// The same for a step that has waited in a queue, and so may have been interrupted already.
template <typename Step>
void RunQueuedStep(const Step& step, const Interruption& interruption, bool report_work_time,
                   ShardStepResult& result) {
  if (absl::Status status = interruption.Check(); !status.ok()) {
    return FailStep(std::move(status), result);
  }
  RunStep(step, interruption, report_work_time, result);
}

// Returns the `lease` argument of Shard::Acquire(): `generation` if `plan` is paginated.
std::optional<uint64_t> GetLease(const SearchPlan& plan, uint64_t generation);

}  // namespace fieldstone::shard
