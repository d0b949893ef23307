#include "tools/relevance/measures.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/limits.h"
#include "indexer/formats/string_util.h"

namespace fieldstone::relevance {
namespace {

// In the order of Measure::Kind.
constexpr std::array kKindNames = {"ndcg", "mrr", "map", "p", "recall"};
constexpr char kFirstName[] = "first";
constexpr Measure kFirst = {.kind = Measure::Kind::kPrecision, .cutoff = 1};

std::span<const RelevantHit> TruncateAtCutoff(int cutoff,
                                              std::span<const RelevantHit> relevant_hits) {
  return {relevant_hits.begin(),
          std::ranges::upper_bound(relevant_hits, cutoff, {}, &RelevantHit::rank)};
}

double ComputeDcg(std::span<const RelevantHit> relevant_hits) {
  double gain = 0;
  for (const RelevantHit& hit : relevant_hits) gain += hit.grade / std::log2(hit.rank + 1);
  return gain;
}

double SumPrecisions(std::span<const RelevantHit> relevant_hits) {
  double sum = 0;
  double hit_count = 0;
  for (const RelevantHit& hit : relevant_hits) sum += ++hit_count / hit.rank;
  return sum;
}

}  // namespace

RelevantHits MakeIdealRanking(const Grades& grades) {
  RelevantHits ideal;
  for (const auto& [id, grade] : grades) {
    if (grade > 0) ideal.push_back({.grade = grade});
  }
  std::ranges::sort(ideal, std::greater(), &RelevantHit::grade);
  for (int rank = 0; RelevantHit& hit : ideal) hit.rank = ++rank;
  return ideal;
}

absl::StatusOr<Measure> Measure::Parse(std::string_view name) {
  const std::string lowered = indexer::ToLowerAscii(name);
  if (lowered == kFirstName) return kFirst;
  const size_t name_length = std::min(lowered.find_first_of("@0123456789"), lowered.size());
  const auto* const found = std::ranges::find(kKindNames, lowered.substr(0, name_length));
  if (found == kKindNames.end()) {
    return absl::InvalidArgumentError(
        "give ndcg, mrr, map, p or recall, with a cutoff if you like, as in ndcg10; or first");
  }
  Measure measure{.kind = static_cast<Kind>(found - kKindNames.begin()), .cutoff = kNoCutoff};
  if (name_length == lowered.size() && measure.kind != Kind::kPrecision) return measure;
  const std::string digits = lowered.substr(name_length + (lowered[name_length] == '@' ? 1 : 0));
  if (absl::SimpleAtoi(digits, &measure.cutoff) && measure.cutoff > 0 &&
      measure.cutoff <= kMaxHits) {
    return measure;
  }
  return absl::InvalidArgumentError(
      absl::StrCat("give a cutoff from 1 to ", kMaxHits, ", as in ", *found, "10"));
}

std::string Measure::name() const {
  if (*this == kFirst) return kFirstName;
  const char* const stem = kKindNames[static_cast<size_t>(kind)];
  return cutoff == kNoCutoff ? stem : absl::StrCat(stem, cutoff);
}

double Measure::Compute(std::span<const RelevantHit> relevant_hits,
                        std::span<const RelevantHit> ideal) const {
  relevant_hits = TruncateAtCutoff(cutoff, relevant_hits);
  if (relevant_hits.empty()) return 0;
  const auto hit_count = static_cast<double>(relevant_hits.size());
  const auto relevant_count = static_cast<double>(ideal.size());
  switch (kind) {
    case Kind::kNdcg:
      return ComputeDcg(relevant_hits) / ComputeDcg(TruncateAtCutoff(cutoff, ideal));
    case Kind::kReciprocalRank:
      return 1.0 / relevant_hits.front().rank;
    case Kind::kAveragePrecision:
      return SumPrecisions(relevant_hits) / relevant_count;
    case Kind::kPrecision:
      return hit_count / cutoff;
    case Kind::kRecall:
      return hit_count / relevant_count;
  }
  return 0;
}

}  // namespace fieldstone::relevance
