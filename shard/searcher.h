#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/query/search_plan.h"
#include "common/scoring/hit.h"
#include "common/scoring/statistics.h"
#include "shard/snapshot.h"

namespace fieldstone::v1 {
class DocumentEvidence;
}

namespace fieldstone::shard {

namespace v1 {
class ShardAggregations;
}

struct Kernels;

enum class EvaluationMode : uint8_t {
  kPruned,
  // Scores every matching document. The reference for testing and benchmarking pruning.
  kExhaustive,
};

// How a Searcher runs a plan. None of these changes a score.
struct ExecutionOptions {
  // Hits that rank below this may be omitted, because the caller already has k that reach it.
  Rank floor;
  EvaluationMode evaluation = EvaluationMode::kPruned;
  // If set, it is polled during a long search. An error from it ends the search, and fails every
  // later call on the searcher.
  std::function<absl::Status()> interrupt;
  // Null means GetDefaultKernels().
  const Kernels* kernels = nullptr;
};

// One search of one snapshot, in two steps: compute local statistics, then rank under the
// collection-wide ones. It keeps cached pages from being freed, so hold the Snapshot rather than
// the Searcher across a wait. Not thread-safe, but it can be moved between threads.
class Searcher {
 public:
  // Looks up the query's terms. `plan` must outlive the searcher.
  static absl::StatusOr<Searcher> Open(std::shared_ptr<const Snapshot> snapshot,
                                       const SearchPlan& plan);
  Searcher(Searcher&&) noexcept;
  Searcher& operator=(Searcher&&) noexcept;
  ~Searcher();

  const std::shared_ptr<const Snapshot>& snapshot() const;

  // This snapshot's part of the collection's statistics. Until Prepare(), the df of a prefix may be
  // too low.
  const Statistics& statistics() const;
  // Materializes the unions that were too large for Open(), and returns whether that changed
  // statistics(). Only `execution_options.interrupt` is used.
  absl::StatusOr<bool> Prepare(const ExecutionOptions& execution_options = {});

  // Whether Prepare() and Search() may take more than about a millisecond, and so should not run on
  // a thread that other requests wait for.
  bool IsExpensive() const;

  // Returns the top k hits, best first. Call Prepare() first if the query has unions. `weights`
  // must have an idf for each query term. It can be called again with other weights. The hits' ids
  // are valid as long as the searcher.
  absl::StatusOr<std::vector<Hit>> Search(const QueryWeights& weights,
                                          const ExecutionOptions& execution_options = {});

  // Returns the tfs and lengths behind the scores of `hits`, which came from Search(), followed by
  // those of each of `ids` that the snapshot has. Only `interrupt` and `kernels` of
  // `execution_options` are used.
  absl::StatusOr<std::vector<fieldstone::v1::DocumentEvidence>> GatherEvidence(
      std::span<const Hit> hits, std::span<const std::string> ids,
      const ExecutionOptions& execution_options = {});

  // The aggregations of the last Search(). The plan must have options.
  v1::ShardAggregations& aggregations();

  // The number of documents that Search() has scored exactly.
  uint64_t documents_scored() const;

 private:
  class State;
  explicit Searcher(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace fieldstone::shard
