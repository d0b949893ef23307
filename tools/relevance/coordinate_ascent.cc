#include "tools/relevance/coordinate_ascent.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/functional/function_ref.h"

namespace fieldstone::relevance {
namespace {

constexpr double kMinGain = 1e-4;

// The steps are coarse, since with few judged queries finer ones would only fit noise.
constexpr double kGridK1s[] = {0.6, 1.2, 2, 3.5, 6};
constexpr double kGridBs[] = {0.3, 0.5, 0.75, 0.9};
constexpr double kWeightFactors[] = {1.5, 1 / 1.5, 3, 1 / 3.0};
constexpr double kK1Factors[] = {1.4, 1 / 1.4, 2, 0.5};
constexpr double kBSteps[] = {0.1, -0.1, 0.25, -0.25};
constexpr double kTitleBonuses[] = {0, 0.5, 1, 2, 4, 8};

constexpr double kMinParameter = 0.05;
constexpr double kMaxParameter = 200;

// Clamps a weight or k1, and rounds it to three significant digits.
double RoundParameter(double value) {
  value = std::clamp(value, kMinParameter, kMaxParameter);
  const double scale = std::pow(10, 2 - std::floor(std::log10(value)));
  return std::round(value * scale) / scale;
}

double RoundB(double b) { return std::round(std::clamp(b, 0.0, 1.0) * 100) / 100; }

// Generates the neighbors of a profile along each coordinate.
class NeighborGenerator {
 public:
  NeighborGenerator(const Profile& start, const Totals& totals) : start_(start), totals_(totals) {
    for (int field = 0; field < start.field_count; ++field) {
      const bool searched = start.field_weight[field] > 0 || start.scorer == Scorer::kBm25;
      if (searched && totals.field_length[field] > 0) fields_.push_back(field);
    }
    if (fields_.empty() || start.scorer == Scorer::kBm25) return;
    // The other weights are relative to that of the longest field, which is not varied.
    variable_weight_fields_ = fields_;
    variable_weight_fields_.erase(std::ranges::max_element(
        variable_weight_fields_, {}, [&](int field) { return totals.field_length[field]; }));
  }

  const std::vector<int>& fields() const { return fields_; }
  const std::vector<int>& variable_weight_fields() const { return variable_weight_fields_; }

  Profile MakeUniformProfile(double k1, double b) const {
    Profile uniform = start_;
    uniform.k1 = k1;
    uniform.b = b;
    for (const int field : fields_) {
      if (uniform.scorer != Scorer::kBm25) uniform.field_weight[field] = 1;
      uniform.field_b[field] = b;
    }
    return uniform;
  }

  // Returns `from` with the weight of each of `fields` multiplied by its `factor`.
  Profile Reweight(const Profile& from, std::span<const int> fields,
                   absl::FunctionRef<double(int)> factor) const {
    Profile to = from;
    for (const int field : fields) {
      to.field_weight[field] = RoundParameter(from.field_weight[field] * factor(field));
    }
    // Under field-sum a field saturates before it is weighted.
    if (from.scorer != Scorer::kFieldSum) {
      to.k1 = RoundParameter(from.k1 * ComputeWeightedLength(to) / ComputeWeightedLength(from));
    }
    return to;
  }

  std::vector<Profile> MakeUniformGrid() const {
    std::vector<Profile> grid;
    for (const double k1 : kGridK1s) {
      for (const double b : kGridBs) grid.push_back(MakeUniformProfile(k1, b));
    }
    return grid;
  }

  // Varies each weight alone, then all against the longest field's, then jumps to the start's
  // weights.
  std::vector<Profile> VaryWeights(const Profile& from) const {
    std::vector<Profile> candidates;
    if (variable_weight_fields_.empty()) return candidates;
    for (const double factor : kWeightFactors) {
      const auto constant_factor = [factor](int /*field*/) { return factor; };
      for (const int& field : variable_weight_fields_) {
        candidates.push_back(Reweight(from, {&field, 1}, constant_factor));
      }
      if (variable_weight_fields_.size() > 1) {
        candidates.push_back(Reweight(from, variable_weight_fields_, constant_factor));
      }
    }
    candidates.push_back(Reweight(from, fields_, [&](int field) {
      return start_.field_weight[field] / from.field_weight[field];
    }));
    return candidates;
  }

  static std::vector<Profile> VaryK1(const Profile& from) {
    return VaryParameter(from, kK1Factors, [](Profile& to, double factor) {
      to.k1 = RoundParameter(to.k1 * factor);
    });
  }

  static std::vector<Profile> VaryFieldB(const Profile& from, int field) {
    return VaryParameter(from, kBSteps, [field](Profile& to, double step) {
      to.field_b[field] = RoundB(to.field_b[field] + step);
    });
  }

  std::vector<Profile> VarySharedB(const Profile& from) const {
    return VaryParameter(from, kBSteps, [this](Profile& to, double step) {
      to.b = RoundB(to.b + step);
      for (const int field : fields_) to.field_b[field] = to.b;
    });
  }

  static std::vector<Profile> VaryTitleRules(const Profile& from) {
    std::vector<Profile> candidates = VaryParameter(
        from, kTitleBonuses, [](Profile& to, double bonus) { to.title_bonus = bonus; });
    candidates.emplace_back(from).exact_title_first = !from.exact_title_first;
    return candidates;
  }

 private:
  static std::vector<Profile> VaryParameter(const Profile& from, std::span<const double> amounts,
                                            absl::FunctionRef<void(Profile&, double)> change) {
    std::vector<Profile> candidates;
    for (const double amount : amounts) change(candidates.emplace_back(from), amount);
    return candidates;
  }

  double ComputeWeightedLength(const Profile& profile) const {
    double length = 0;
    for (const int field : fields_) {
      length += profile.field_weight[field] * static_cast<double>(totals_.field_length[field]);
    }
    return length;
  }

  const Profile& start_;
  const Totals& totals_;
  // The fields that can add to a score, and those of them whose weight is varied.
  std::vector<int> fields_;
  std::vector<int> variable_weight_fields_;
};

// Tracks the best profile evaluated so far.
class HillClimber {
 public:
  explicit HillClimber(const Objective& objective) : objective_(objective) {}

  const Profile& best() const { return best_; }

  // Returns whether one of `candidates` is better than the best so far. The first wins a tie.
  bool TryCandidates(std::vector<Profile> candidates) {
    std::erase_if(candidates, [&](const Profile& candidate) {
      return std::ranges::count(tried_, candidate) > 0;
    });
    if (candidates.empty()) return false;
    tried_.insert(tried_.end(), candidates.begin(), candidates.end());
    const std::vector<double> scores = objective_(candidates);
    const auto best_score = std::ranges::max_element(scores);
    if (*best_score <= best_score_ + kMinGain) return false;
    best_score_ = *best_score;
    best_ = candidates[best_score - scores.begin()];
    return true;
  }

  // Moves to the best neighbor until none is better.
  void Climb(absl::FunctionRef<std::vector<Profile>(const Profile&)> make_neighbors) {
    while (TryCandidates(make_neighbors(best_))) {
    }
  }

 private:
  const Objective& objective_;
  std::vector<Profile> tried_;
  Profile best_;
  double best_score_ = -std::numeric_limits<double>::infinity();
};

}  // namespace

Profile RunCoordinateAscent(const Profile& start, const Totals& totals,
                            const Objective& objective) {
  const NeighborGenerator generator(start, totals);
  HillClimber climber(objective);
  climber.TryCandidates(generator.MakeUniformGrid());
  while (true) {
    const Profile before = climber.best();
    climber.Climb([&](const Profile& from) { return generator.VaryWeights(from); });
    climber.Climb(NeighborGenerator::VaryK1);
    if (HasPerFieldB(start.scorer)) {
      for (const int field : generator.fields()) {
        climber.Climb(
            [field](const Profile& from) { return NeighborGenerator::VaryFieldB(from, field); });
      }
    } else {
      climber.Climb([&](const Profile& from) { return generator.VarySharedB(from); });
    }
    climber.Climb(NeighborGenerator::VaryTitleRules);
    if (climber.best() == before) return before;
  }
}

std::vector<Profile> MakeProbeProfiles(const Profile& start, const Totals& totals) {
  const NeighborGenerator generator(start, totals);
  std::vector<Profile> probes = {generator.MakeUniformProfile(0.6, 0.9),
                                 generator.MakeUniformProfile(6, 0.3)};
  for (const int& field : generator.variable_weight_fields()) {
    probes.push_back(generator.Reweight(generator.MakeUniformProfile(2, 0.5), {&field, 1},
                                        [](int) { return 12.0; }));
  }
  return probes;
}

}  // namespace fieldstone::relevance
