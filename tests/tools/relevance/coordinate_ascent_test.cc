#include "tools/relevance/coordinate_ascent.h"

#include <cmath>

#include "gmock/gmock.h"

namespace fieldstone::relevance {
namespace {

enum FieldIndex : uint8_t { kTitle, kSummary, kHeadings, kBody };

// No document has headings.
constexpr Totals kTotals = {
    .documents = 10, .field_length = {100, 200, 0, 700}, .field_documents = {10, 10, 0, 10}};

Objective MakeObjective(const std::function<double(const Profile&)>& score) {
  return [score](std::span<const Profile> profiles) {
    std::vector<double> scores;
    for (const Profile& profile : profiles) scores.push_back(score(profile));
    return scores;
  };
}

double ComputeLogDistance(double a, double b) { return std::abs(std::log(a / b)); }

TEST(CoordinateAscentTest, FindsTheOptimumOfEveryParameter) {
  const Profile start = Profile::Default(Schema::Standard());
  const Profile found =
      RunCoordinateAscent(start, kTotals, MakeObjective([](const Profile& p) {
                            return -(2 * ComputeLogDistance(p.field_weight[kTitle], 20)) -
                                   (2 * ComputeLogDistance(p.field_weight[kSummary], 0.3)) -
                                   ComputeLogDistance(p.k1, 0.9) - std::abs(p.field_b[kTitle] - 1) -
                                   std::abs(p.field_b[kBody] - 0.2) - std::abs(p.title_bonus - 4) +
                                   (p.exact_title_first ? 1 : 0);
                          }));
  EXPECT_LT(ComputeLogDistance(found.field_weight[kTitle], 20), 0.21);
  EXPECT_LT(ComputeLogDistance(found.field_weight[kSummary], 0.3), 0.21);
  EXPECT_LT(ComputeLogDistance(found.k1, 0.9), 0.17);
  EXPECT_EQ(found.field_b[kTitle], 1);
  EXPECT_NEAR(found.field_b[kBody], 0.2, 0.051);
  EXPECT_EQ(found.title_bonus, 4);
  EXPECT_TRUE(found.exact_title_first);
  EXPECT_EQ(found.field_weight[kHeadings], start.field_weight[kHeadings]);
}

TEST(CoordinateAscentTest, StartsWithUniformWeightsAndScalesK1WithTheWeightedLength) {
  std::vector<std::vector<Profile>> steps;
  RunCoordinateAscent(Profile::Default(Schema::Standard()), kTotals,
                      [&](std::span<const Profile> profiles) {
                        steps.emplace_back(profiles.begin(), profiles.end());
                        return std::vector<double>(profiles.size());
                      });
  for (const Profile& flat : steps.at(0)) {
    for (const FieldIndex f : {kTitle, kSummary, kBody}) {
      EXPECT_EQ(flat.field_weight[f], 1);
      EXPECT_EQ(flat.field_b[f], flat.b);
    }
  }
  for (const Profile& p : steps.at(1)) {
    const double ratio = (0.1 * p.field_weight[kTitle]) + (0.2 * p.field_weight[kSummary]) + 0.7;
    EXPECT_NE(ratio, 1);
    EXPECT_LT(ComputeLogDistance(p.k1, steps[0][0].k1 * ratio), 0.005);
  }
}

TEST(CoordinateAscentTest, EndsWithinBoundsAndSearchesTheSameFields) {
  Profile start = Profile::Default(Schema::Standard());
  start.field_weight[kSummary] = 0;
  const Profile found = RunCoordinateAscent(start, kTotals, MakeObjective([](const Profile& p) {
                                              return p.k1 + p.field_weight[kSummary] -
                                                     p.field_weight[kTitle] - p.field_b[kBody];
                                            }));
  EXPECT_EQ(found.k1, 200);
  EXPECT_EQ(found.field_weight[kSummary], 0);
  EXPECT_GT(found.field_weight[kTitle], 0);
  EXPECT_EQ(found.field_b[kBody], 0);
}

}  // namespace
}  // namespace fieldstone::relevance
