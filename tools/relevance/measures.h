#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/relevance/judgments.h"

namespace fieldstone::relevance {

// A relevant document among a query's hits.
struct RelevantHit {
  // One-based.
  int rank = 0;
  int grade = 0;
};

// In ascending order of rank. A measure needs nothing else from a ranking.
using RelevantHits = std::vector<RelevantHit>;

// Returns the relevant hits of the best possible ranking.
RelevantHits MakeIdealRanking(const Grades& grades);

// An effectiveness measure of one ranking, from 0 to 1, as trec_eval defines it. The gain of nDCG
// is the grade, and a query without a relevant document scores 0.
struct Measure {
  enum class Kind : uint8_t { kNdcg, kReciprocalRank, kAveragePrecision, kPrecision, kRecall };
  static constexpr int kNoCutoff = std::numeric_limits<int>::max();

  // Takes "ndcg", "mrr", "map", "p" or "recall", perhaps with a cutoff as in "ndcg10" or "nDCG@10",
  // and "first" for "p1". Returns INVALID_ARGUMENT, listing these, for anything else.
  static absl::StatusOr<Measure> Parse(std::string_view name);
  std::string name() const;

  double Compute(std::span<const RelevantHit> relevant_hits,
                 std::span<const RelevantHit> ideal) const;

  bool operator==(const Measure&) const = default;

  Kind kind = Kind::kNdcg;
  // The last rank that counts.
  int cutoff = 10;
};

}  // namespace fieldstone::relevance
