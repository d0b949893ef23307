#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "common/base/deadline.h"
#include "common/base/executor.h"
#include "common/base/thread_pool.h"
#include "common/query/search_plan.h"
#include "common/scoring/hit.h"
#include "common/scoring/statistics.h"
#include "fieldstone/shard/v1/shard.pb.h"
#include "fieldstone/v1/document.pb.h"

// The asynchronous interface through which a broker runs the rank and fetch steps of a search on
// one shard.
namespace fieldstone {

// Returns the size of a pool for expensive rank steps or for fetches. It exceeds the core count, so
// that a fetch seldom queues behind a long search or another fetch's disk read.
inline int GetSearchWorkerCount() { return 2 * GetAvailableCores(); }

// The parameters that all shards of one search share. The broker changes them only between steps.
struct SearchJob {
  const SearchPlan* plan = nullptr;
  // The output of EncodePlan(). Set only if some shard is remote.
  std::string_view encoded_plan;
  // The top-level keys that fetched documents must have. Empty means all.
  google::protobuf::RepeatedPtrField<std::string> keys;
  // When the current step fails with DEADLINE_EXCEEDED.
  Deadline deadline;
  // Whether shards pin their snapshots until `deadline` rather than for the default duration.
  bool hold_snapshots = false;
  // Whether Rank() also returns the evidence of its hits and of the documents in `evidence_ids`.
  bool evidence = false;
  std::span<const std::string> evidence_ids;
  // The caller's W3C trace context; empty if it sent none.
  std::string_view traceparent;
  std::string_view tracestate;
  // Whether to set ShardStepResult::work_time.
  bool report_work_time = false;
};

// One shard's result for the last step of a search.
struct ShardStepResult {
  enum class Kind : uint8_t {
    kDone,
    // The shard's statistics differ from those that Rank() assumed. ShardSearch::statistics() now
    // has the actual ones, and there are no hits.
    kCorrected,
    // The ranked snapshot was released before Fetch().
    kSnapshotLost,
    kFailed,
  };

  Kind kind = Kind::kDone;
  // Set for kFailed. ABORTED if the shard does not match the `Target`; see shard.proto.
  absl::Status error;
  // Set by Rank(), best first. Valid until the next Rank() or End().
  std::vector<Hit> hits;
  // Set by Rank() if the plan has options.
  shard::v1::ShardAggregations aggregations;
  // The generation of the snapshot that Rank() used.
  uint64_t generation = 0;
  // Set by Fetch(), in the order of its `addresses` and in `json` form.
  std::vector<v1::Document> documents;
  // Set by Rank() if SearchJob::evidence is true.
  std::vector<v1::DocumentEvidence> evidence;
  // Whether Rank() ran on a replica that may lack recent writes.
  bool lagging = false;
  // The duration of the step, measured on the shard.
  std::chrono::microseconds work_time{0};
};

// One shard's part of a search: Begin(), Rank() until every shard's statistics are verified,
// optionally Fetch(), then End(). It can then be reused. Use it only on its executor's thread.
class ShardSearch {
 public:
  struct Context {
    Executor* executor = nullptr;
    // Runs work that would block `executor`. Null if `executor` may be blocked.
    ThreadPool* workers = nullptr;
    // Called on `executor` when a step that returned false completes.
    std::function<void()> on_step_done;
  };

  // No step may be in progress.
  virtual ~ShardSearch() = default;

  // Sets statistics() without waiting for the network. The arguments must stay valid until End().
  // `lease` is the first page's generation when a later page is requested, and otherwise 0.
  virtual absl::Status Begin(const shard::v1::Target& target, const SearchJob& job,
                             uint64_t lease) = 0;

  // This shard's part of the collection's statistics: exact, or an estimate that Rank() verifies.
  virtual const Statistics& statistics() const = 0;

  // Each step returns true if step_result() is ready, and otherwise calls `on_step_done` when it
  // is. Its arguments must stay valid until then.

  // Finds the top hits under `weights`. May omit hits that rank below `floor`.
  virtual bool Rank(const QueryWeights& weights, fieldstone::Rank floor) = 0;
  // Reads the documents at `addresses`, which come from the hits of the last Rank().
  virtual bool Fetch(std::span<const uint64_t> addresses) = 0;

  // Makes the step in progress complete soon, usually with CANCELLED.
  virtual void Cancel() = 0;

  // Releases the snapshot. No step may be in progress.
  virtual void End() = 0;

  ShardStepResult& step_result() { return step_result_; }

 private:
  ShardStepResult step_result_;
};

}  // namespace fieldstone
