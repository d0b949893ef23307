#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include "common/base/limits.h"
#include "common/scoring/profile.h"
#include "common/scoring/query_terms.h"
#include "common/scoring/statistics.h"

namespace fieldstone {

// Bounds the change of impacts between two sets of average field lengths: the weighted tf, before
// saturation, is multiplied by a factor from `min_ratio` to `max_ratio`.
struct ImpactDrift {
  double min_ratio = 1;
  double max_ratio = 1;
};

// The scoring function of a profile (BM25F or a variant) under a collection's average field
// lengths. A term's score in a document is ComputeTermWeight(idf) * ComputeImpact(). This is the
// only implementation of the formulas, and it sums fields in schema order, so all callers get
// bit-identical scores. Immutable.
class Similarity {
 public:
  // The length normalization B of each field of one document.
  using Norms = std::array<double, kMaxTextFields>;

  Similarity(const Profile& profile, const Totals& totals);

  int field_count() const { return field_count_; }
  bool IsFieldSearched(int field) const { return weight_[field] > 0; }
  bool AreAllFieldsSearched() const {
    return std::all_of(weight_.begin(), weight_.begin() + field_count_,
                       [](double w) { return w > 0; });
  }

  double ComputeTermWeight(double idf) const { return idf * scale_; }

  // The array arguments below have one element per field. `Count` is an integer type or `Real`.
  // `Real` is double, or a vector of doubles with one lane per document.

  template <typename Count, typename Real>
  void ComputeNorms(const Count* length, Real* norms) const {
    if (per_field_norms_) {
      for (int f = 0; f < field_count_; ++f) {
        // An empty field has a tf of 0, so any nonzero B is correct for it.
        norms[f] = base_[f] + slope_[f] * (length[f] > 0 ? length[f] : Count{} + 1);
      }
      return;
    }
    Real weighted_length{};
    for (int f = 0; f < field_count_; ++f) weighted_length += weight_[f] * length[f];
    norms[0] = base_[0] + slope_[0] * weighted_length;
  }

  // Returns the impact of the term's occurrences in `field`, or in all fields for kAnyField. It is
  // positive if and only if one of them is in a searched field.
  template <typename Count, typename Real>
  Real ComputeImpact(const Count* tf, int field, const Real* norms) const {
    const int first = field == kAnyField ? 0 : field;
    const int end = field == kAnyField ? field_count_ : field + 1;
    Real x{};
    if (scorer_ == Scorer::kBm25f) [[likely]] {
      // Robertson and Zaragoza 2009, equation 3.21.
      for (int f = first; f < end; ++f) x += weight_[f] * tf[f] / norms[f];
      return x / (k1_ + x);
    }
    if (scorer_ == Scorer::kFieldSum) {
      for (int f = first; f < end; ++f) {
        const Real y = tf[f] / norms[f];
        x += weight_[f] * y / (k1_ + y);
      }
      return x;
    }
    // Robertson, Zaragoza and Taylor 2004.
    for (int f = first; f < end; ++f) x += weight_[f] * tf[f];
    return x > 0 ? x / (k1_ * norms[0] + x) : Real{};
  }

  // One field's contribution to ComputeImpact(), for explanations.
  struct FieldContribution {
    double weight;
    double norm;
    // weight * tf / norm.
    double weighted_tf;
    // The fields share the impact in proportion to this.
    double share;
  };
  FieldContribution ExplainField(const uint32_t* length, const uint32_t* tf, int field) const;

  // Averages over the documents that have `field`. Returns 0 if there are none.
  static double ComputeAverageLength(const Totals& totals, int field);

  // An upper bound of ComputeImpact().
  double max_impact() const { return max_impact_; }

  // Returns the drift from `earlier`, a Similarity of the same profile, for the documents whose
  // totals are `documents`.
  ImpactDrift ComputeDriftFrom(const Similarity& earlier, const Totals& documents) const;

 private:
  Scorer scorer_;
  bool per_field_norms_;
  int field_count_;
  double k1_;
  double scale_;
  double max_impact_ = 1;
  std::array<double, kMaxTextFields> weight_{};
  // B = base + slope * length.
  std::array<double, kMaxTextFields> base_{};
  std::array<double, kMaxTextFields> slope_{};
};

// Whether two profiles give the same impacts under the same totals.
bool HaveSameImpacts(const Profile& a, const Profile& b);

// Appends a cache key. Two profiles of one schema have equal keys only if HaveSameImpacts().
void AppendImpactKey(const Profile& profile, std::string& key);

// The ratio is capped at 1, because with term unions one title word can match two query terms.
template <typename Real>
Real ComputeTitleBonus(double bonus, double query_terms, const Real& title_terms) {
  return bonus * query_terms / (title_terms < query_terms ? Real{} + query_terms : title_terms);
}

}  // namespace fieldstone
