#pragma once

#include <span>
#include <vector>

// Paired significance testing of two rankings.
namespace fieldstone::relevance {

// A measure's value for each query.
using QueryValues = std::vector<double>;

// `values` must not be empty.
double ComputeMean(std::span<const double> values);

// Returns `other` minus `baseline` for each query. A difference within rounding error becomes 0.
QueryValues ComputeDifferences(std::span<const double> baseline, std::span<const double> other);

// The result of comparing one ranking with a baseline on the same queries.
struct Comparison {
  // `baseline` and `other` have the same size, which is at least 1.
  static Comparison Compute(std::span<const double> baseline, std::span<const double> other);

  bool IsSignificantGain() const { return difference > 0 && p_value < 0.05; }

  // The difference of the means.
  double difference = 0;
  // The two-sided p-value of Fisher's paired randomization test. It is exact if at most 14 queries
  // differ. Otherwise it is estimated from 16,384 draws, with a fixed seed.
  double p_value = 1;
  int win_count = 0;
  int loss_count = 0;
};

}  // namespace fieldstone::relevance
