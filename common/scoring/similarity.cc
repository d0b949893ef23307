#include "common/scoring/similarity.h"

#include <algorithm>
#include <bit>
#include <tuple>

namespace fieldstone {
namespace {

// Returns `b` divided by the average length. If that is undefined, no live document has a nonzero
// length for the result to multiply.
double ComputeSlope(double b, double total, uint64_t documents) {
  return total > 0 && documents > 0 ? b * static_cast<double>(documents) / total : b;
}

auto TieImpactParameters(const Profile& profile) {
  return std::tie(profile.scorer, profile.k1, profile.b, profile.field_weight, profile.field_b);
}

}  // namespace

Similarity::Similarity(const Profile& profile, const Totals& totals)
    : scorer_(profile.scorer),
      per_field_norms_(scorer_ == Scorer::kBm25f || scorer_ == Scorer::kFieldSum),
      field_count_(profile.field_count),
      k1_(profile.k1),
      scale_(profile.classic_scale ? profile.k1 + 1 : 1) {
  double weight_sum = 0;
  double weighted_length = 0;
  for (int f = 0; f < field_count_; ++f) {
    const auto length = static_cast<double>(totals.field_length[f]);
    weight_[f] = scorer_ == Scorer::kBm25 ? 1 : profile.field_weight[f];
    base_[f] = 1 - profile.field_b[f];
    slope_[f] = ComputeSlope(profile.field_b[f], length, totals.field_documents[f]);
    weight_sum += weight_[f];
    weighted_length += weight_[f] * length;
  }
  if (!per_field_norms_) {
    base_[0] = 1 - profile.b;
    slope_[0] = ComputeSlope(profile.b, weighted_length, totals.documents);
  }
  if (scorer_ == Scorer::kFieldSum && weight_sum > 0) max_impact_ = weight_sum;
}

Similarity::FieldContribution Similarity::ExplainField(const uint32_t* length, const uint32_t* tf,
                                                       int field) const {
  Norms norms;
  ComputeNorms(length, norms.data());
  FieldContribution part{.weight = weight_[field], .norm = norms[0], .weighted_tf = 0, .share = 0};
  if (per_field_norms_) part.norm = length[field] > 0 ? norms[field] : base_[field];
  if (tf[field] == 0) return part;
  part.weighted_tf = part.weight * tf[field] / part.norm;
  part.share =
      scorer_ == Scorer::kFieldSum ? ComputeImpact(tf, field, norms.data()) : part.weighted_tf;
  return part;
}

double Similarity::ComputeAverageLength(const Totals& totals, int field) {
  return static_cast<double>(totals.field_length[field]) /
         static_cast<double>(std::max<uint64_t>(totals.field_documents[field], 1));
}

ImpactDrift Similarity::ComputeDriftFrom(const Similarity& earlier, const Totals& documents) const {
  // At any length, the ratio of the earlier B to the current one is between 1 and the ratio of
  // their slopes.
  ImpactDrift drift;
  for (int f = 0; f < (per_field_norms_ ? field_count_ : 1); ++f) {
    const bool unused = per_field_norms_ && (weight_[f] == 0 || documents.field_length[f] == 0);
    if (unused || slope_[f] == earlier.slope_[f]) continue;
    const double ratio = earlier.slope_[f] / slope_[f];
    drift.min_ratio = std::min(drift.min_ratio, ratio);
    drift.max_ratio = std::max(drift.max_ratio, ratio);
  }
  return drift;
}

bool HaveSameImpacts(const Profile& a, const Profile& b) {
  return TieImpactParameters(a) == TieImpactParameters(b);
}

void AppendImpactKey(const Profile& profile, std::string& key) {
  const auto append = [&key](const auto& value) {
    const auto bytes = std::bit_cast<std::array<char, sizeof(value)>>(value);
    key.append(bytes.data(), bytes.size());
  };
  std::apply([&](const auto&... parameters) { (append(parameters), ...); },
             TieImpactParameters(profile));
}

}  // namespace fieldstone
