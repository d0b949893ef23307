#include "tools/relevance/comparison.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>

namespace fieldstone::relevance {
namespace {

constexpr double kRoundingTolerance = 1e-9;
constexpr size_t kMaxEnumeratedQueries = 14;
constexpr uint64_t kDrawCount = uint64_t{1} << kMaxEnumeratedQueries;

// Returns the fraction of sign assignments to `differences` whose sum is at least as far from 0 as
// the observed sum.
double RunRandomizationTest(std::span<const double> differences) {
  const double observed = std::abs(std::accumulate(differences.begin(), differences.end(), 0.0));
  const bool enumerate = differences.size() <= kMaxEnumeratedQueries;
  const uint64_t draw_count = enumerate ? uint64_t{1} << differences.size() : kDrawCount;
  std::mt19937_64 random(differences.size());
  // The first draw is the observed one, so that no estimate is 0.
  uint64_t extreme_count = 1;
  for (uint64_t draw = 1; draw < draw_count; ++draw) {
    uint64_t signs = draw;
    double sum = 0;
    for (size_t i = 0; i < differences.size(); ++i, signs >>= 1) {
      if (!enumerate && i % 64 == 0) signs = random();
      sum += differences[i] * (1 - (2 * static_cast<int>(signs & 1)));
    }
    if (std::abs(sum) >= observed - kRoundingTolerance) ++extreme_count;
  }
  return static_cast<double>(extreme_count) / static_cast<double>(draw_count);
}

}  // namespace

double ComputeMean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

QueryValues ComputeDifferences(std::span<const double> baseline, std::span<const double> other) {
  QueryValues differences(baseline.size());
  std::ranges::transform(baseline, other, differences.begin(), [](double before, double after) {
    return std::abs(after - before) < kRoundingTolerance ? 0 : after - before;
  });
  return differences;
}

Comparison Comparison::Compute(std::span<const double> baseline, std::span<const double> other) {
  QueryValues differences = ComputeDifferences(baseline, other);
  Comparison comparison{.difference = ComputeMean(differences)};
  std::erase(differences, 0.0);
  // The draws then do not depend on the order of the queries.
  std::ranges::sort(differences);
  for (const double difference : differences) {
    ++(difference > 0 ? comparison.win_count : comparison.loss_count);
  }
  comparison.p_value = RunRandomizationTest(differences);
  return comparison;
}

}  // namespace fieldstone::relevance
