#pragma once

#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/schema/schema.h"
#include "common/scoring/profile.h"
#include "tools/relevance/evaluation.h"
#include "tools/relevance/splits.h"

// Fits a ranking profile to relevance judgments, and evaluates it on held-out queries.
namespace fieldstone::relevance {

// A measure with a larger cutoff is fitted on this many hits, and reported at its full depth.
inline constexpr int kMaxFitDepth = 100;

struct TuningTask {
  // Defines which documents match. Its profile and page size are ignored.
  Searcher searcher;
  Schema schema;
  // The baseline profile.
  Profile start;
  Measure measure;
  std::span<const JudgedQuery> queries;
  TuningPlan plan;
};

// Called from any thread with the completed fraction of the work and the current stage.
using ProgressCallback = absl::FunctionRef<void(double, std::string_view)>;

// The measure for each query, from real searches, under the start profile and the tuned one.
struct PairedValues {
  QueryValues start;
  QueryValues tuned;
};

struct TuningResult {
  // Chosen on the plan's final development queries alone. It is the start itself unless the fit
  // is a significant gain there.
  Profile profile;
  // Optimistically biased, since `profile` was fitted on these queries.
  PairedValues development;
  // Each split's test queries, under the profile chosen in that same way on its development ones.
  PairedValues held_out;
  // The number of refits, each after real searches found hits that the candidate pools lacked.
  int refit_count = 0;
};

// Fetches the counts of each query's candidates once, fits in memory, and confirms each fit with
// real searches. The same task on the same documents gives the same result.
absl::StatusOr<TuningResult> Tune(const TuningTask& task, ProgressCallback on_progress);

}  // namespace fieldstone::relevance
