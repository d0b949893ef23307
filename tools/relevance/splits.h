#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/relevance/judgments.h"

// Splits queries into development and test sets. Queries with the same words, in any letter case,
// are always on the same side. A query's side depends on the seed and the texts, and not on their
// order or their judgments.
namespace fieldstone::relevance {

// Indexes into a list of queries, ascending.
using QueryIndexes = std::vector<size_t>;

struct Split {
  QueryIndexes development;
  QueryIndexes test;
};

struct TuningPlan {
  // No query is tested twice.
  std::vector<Split> splits;
  // The queries that the final profile is fitted on.
  QueryIndexes final_development;
};

// PlanCrossValidation() and PlanHoldout() return INVALID_ARGUMENT if there are too few distinct
// queries.

// Tests each query once, and then fits on all. `folds` is at least 2.
absl::StatusOr<TuningPlan> PlanCrossValidation(std::span<const JudgedQuery> queries, int folds,
                                               int seed);

// Tests about `test_share` of the queries, and never fits on those.
absl::StatusOr<TuningPlan> PlanHoldout(std::span<const JudgedQuery> queries, double test_share,
                                       int seed);

// Like PlanHoldout(), testing the queries from index `first_test` on. An earlier query with the
// same words as one of these is not used. Returns INVALID_ARGUMENT if that leaves no development
// query.
absl::StatusOr<TuningPlan> PlanHoldoutOfLast(std::span<const JudgedQuery> queries,
                                             size_t first_test);

}  // namespace fieldstone::relevance
