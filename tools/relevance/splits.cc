#include "tools/relevance/splits.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/hash.h"
#include "common/base/status_macros.h"
#include "indexer/formats/string_util.h"

namespace fieldstone::relevance {
namespace {

// With fewer queries, no gain can be significant.
constexpr size_t kMinQueries = 10;

// Groups the queries that have the same words, and numbers the groups in a seeded random order.
struct QueryShuffle {
  QueryShuffle(std::span<const JudgedQuery> queries, int seed) {
    std::vector<uint64_t> hashes;
    for (const JudgedQuery& query : queries) {
      std::vector<std::string> words = absl::StrSplit(indexer::ToLowerAscii(query.text),
                                                      absl::ByAnyChar(" \t"), absl::SkipEmpty());
      std::ranges::sort(words);
      hashes.push_back(StableHash(absl::StrCat(seed, " ", absl::StrJoin(words, " "))));
    }
    std::vector<uint64_t> sorted = hashes;
    std::ranges::sort(sorted);
    distinct_count = std::unique(sorted.begin(), sorted.end()) - sorted.begin();
    sorted.resize(distinct_count);
    for (const uint64_t hash : hashes) {
      groups.push_back(std::ranges::lower_bound(sorted, hash) - sorted.begin());
    }
  }

  absl::Status CheckDistinctCount(size_t min_count) const {
    if (distinct_count >= min_count) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("tuning needs at least ", min_count,
                                                   " distinct judged queries here, and has ",
                                                   distinct_count));
  }

  Split MakeSplit(absl::FunctionRef<bool(size_t)> is_test_group) const {
    Split split;
    for (size_t q = 0; q < groups.size(); ++q) {
      (is_test_group(groups[q]) ? split.test : split.development).push_back(q);
    }
    return split;
  }

  // The group of each query.
  std::vector<size_t> groups;
  size_t distinct_count = 0;
};

TuningPlan MakeSingleSplitPlan(const Split& split) {
  return {.splits = {split}, .final_development = split.development};
}

}  // namespace

absl::StatusOr<TuningPlan> PlanCrossValidation(std::span<const JudgedQuery> queries, int folds,
                                               int seed) {
  const QueryShuffle shuffle(queries, seed);
  const auto fold_count = static_cast<size_t>(folds);
  RETURN_IF_ERROR(shuffle.CheckDistinctCount(std::max(kMinQueries, fold_count)));
  TuningPlan plan{.final_development = QueryIndexes(queries.size())};
  std::iota(plan.final_development.begin(), plan.final_development.end(), 0);
  for (size_t fold = 0; fold < fold_count; ++fold) {
    plan.splits.push_back(
        shuffle.MakeSplit([&](size_t group) { return group % fold_count == fold; }));
  }
  return plan;
}

absl::StatusOr<TuningPlan> PlanHoldout(std::span<const JudgedQuery> queries, double test_share,
                                       int seed) {
  const QueryShuffle shuffle(queries, seed);
  RETURN_IF_ERROR(shuffle.CheckDistinctCount(kMinQueries));
  const size_t test_count =
      std::clamp<size_t>(std::lround(test_share * static_cast<double>(shuffle.distinct_count)), 1,
                         shuffle.distinct_count - 1);
  return MakeSingleSplitPlan(shuffle.MakeSplit([&](size_t group) { return group < test_count; }));
}

absl::StatusOr<TuningPlan> PlanHoldoutOfLast(std::span<const JudgedQuery> queries,
                                             size_t first_test) {
  const QueryShuffle shuffle(queries, 0);
  RETURN_IF_ERROR(shuffle.CheckDistinctCount(kMinQueries));
  std::vector<bool> tested(shuffle.distinct_count);
  for (size_t q = first_test; q < queries.size(); ++q) tested[shuffle.groups[q]] = true;
  Split split = shuffle.MakeSplit([&](size_t group) { return tested[group]; });
  std::erase_if(split.test, [&](size_t q) { return q < first_test; });
  if (!split.development.empty()) return MakeSingleSplitPlan(split);
  return absl::InvalidArgumentError("every query is also a test query, so none is left to fit on");
}

}  // namespace fieldstone::relevance
