#include "common/scoring/similarity.h"

#include <array>
#include <random>

#include "common/schema/schema.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/status_matchers.h"

namespace fieldstone {
namespace {

using FieldCounts = std::array<uint32_t, kMaxTextFields>;

double ComputeTermScore(const Profile& profile, const Totals& totals, double idf,
                        const FieldCounts& tf, const FieldCounts& lengths) {
  const Similarity similarity(profile, totals);
  Similarity::Norms norms;
  similarity.ComputeNorms(lengths.data(), norms.data());
  return similarity.ComputeTermWeight(idf) *
         similarity.ComputeImpact(tf.data(), kAnyField, norms.data());
}

Profile WithScorer(Profile profile, Scorer scorer) {
  profile.scorer = scorer;
  return profile;
}

TEST(SimilarityTest, GivesTheWorkedValuesForTwoFields) {
  const Profile profile{.k1 = 1.2,
                        .classic_scale = true,
                        .field_count = 2,
                        .field_weight = {3, 1},
                        .field_b = {0.5, 0.75}};
  const Totals totals{.documents = 10, .field_length = {50, 2000}, .field_documents = {10, 10}};
  struct Case {
    FieldCounts tf;
    uint32_t body_length;
    double bm25f;
    double field_sum;
  };
  for (const Case& c : {Case{{1, 1}, 200, 3.385, 8.000}, Case{{0, 4}, 200, 3.385, 3.385},
                        Case{{1, 4}, 400, 3.586, 8.885}, Case{{1, 0}, 200, 3.143, 6.000},
                        Case{{2, 0}, 200, 3.667, 8.250}, Case{{0, 100}, 200, 4.348, 4.348}}) {
    const FieldCounts lengths{5, c.body_length};
    EXPECT_NEAR(ComputeTermScore(profile, totals, 2, c.tf, lengths), c.bm25f, 0.0005);
    EXPECT_NEAR(ComputeTermScore(WithScorer(profile, Scorer::kFieldSum), totals, 2, c.tf, lengths),
                c.field_sum, 0.0005);
  }
}

TEST(SimilarityTest, GivesTheWorkedValuesForFourFields) {
  const Profile site = ValueOrDie(Profile::GetBuiltIn("site", Schema::Standard()));
  const Totals totals{
      .documents = 10, .field_length = {38, 549, 291, 21172}, .field_documents = {10, 10, 10, 10}};
  const FieldCounts tf{1, 3, 2, 48};
  const FieldCounts lengths{1, 72, 102, 5445};
  const double idf = ComputeIdf(152, 9);
  EXPECT_NEAR(idf, 2.779, 0.0005);

  const Similarity similarity(site, totals);
  Similarity::Norms norms;
  similarity.ComputeNorms(lengths.data(), norms.data());
  const std::array b = {0.63, 1.16, 2.25, 1.79};
  const std::array weighted = {19.04, 2.60, 3.55, 26.88};
  for (int f = 0; f < 4; ++f) {
    EXPECT_NEAR(norms[f], b[f], 0.005 * b[f]);
    const double impact = similarity.ComputeImpact(tf.data(), f, norms.data());
    EXPECT_NEAR(site.k1 * impact / (1 - impact), weighted[f], 0.005 * weighted[f]);
  }
  EXPECT_NEAR(similarity.ComputeImpact(tf.data(), kAnyField, norms.data()), 0.977, 0.001);
  EXPECT_NEAR(ComputeTermScore(site, totals, idf, tf, lengths), 2.72, 0.005 * 2.72);
  EXPECT_NEAR(ComputeTermScore(WithScorer(site, Scorer::kFieldSum), totals, idf, tf, lengths), 28.3,
              0.005 * 28.3);
}

TEST(SimilarityTest, AllScorersAreBm25OnOneField) {
  const Profile profile{.k1 = 1.2, .field_count = 1, .field_weight = {1}, .field_b = {0.75}};
  const Totals totals{.documents = 7, .field_length = {700}, .field_documents = {7}};
  const double bm25 = 1.5 * 3 / (3 + 1.2 * (0.25 + 0.75 * 40 / 100));
  for (const Scorer scorer :
       {Scorer::kBm25f, Scorer::kBm25fSimple, Scorer::kFieldSum, Scorer::kBm25}) {
    EXPECT_NEAR(ComputeTermScore(WithScorer(profile, scorer), totals, 1.5, {3}, {40}), bm25, 1e-12);
  }
}

TEST(SimilarityTest, SimpleBm25fIsBm25OnRepeatedFields) {
  const Profile profile{.scorer = Scorer::kBm25fSimple, .field_count = 2, .field_weight = {3, 1}};
  const Totals once{.documents = 9, .field_length = {40, 900}, .field_documents = {8, 9}};
  const Totals thrice{.documents = 9, .field_length = {120, 900}, .field_documents = {8, 9}};
  EXPECT_DOUBLE_EQ(
      ComputeTermScore(profile, once, 2, {1, 2}, {4, 70}),
      ComputeTermScore(WithScorer(profile, Scorer::kBm25), thrice, 2, {3, 2}, {12, 70}));
}

TEST(SimilarityTest, ScoreIsMonotonicInTfAndBoundedByMaxImpact) {
  std::mt19937 random(1);
  const auto random_up_to = [&](uint32_t max_value) {
    return static_cast<uint32_t>(random() % (max_value + 1));
  };
  for (int round = 0; round < 2000; ++round) {
    Profile profile{.scorer = static_cast<Scorer>(random_up_to(3)),
                    .k1 = 0.1 + random_up_to(30),
                    .field_count = 3};
    Totals totals{.documents = 100};
    FieldCounts tf{};
    FieldCounts lengths{};
    for (int f = 0; f < 3; ++f) {
      profile.field_weight[f] = random_up_to(8) / 2.0;
      profile.field_b[f] = random_up_to(4) / 4.0;
      totals.field_documents[f] = random_up_to(2) * 50;
      totals.field_length[f] = totals.field_documents[f] * (1 + random_up_to(1000));
      lengths[f] = random_up_to(3) * random_up_to(500);
      tf[f] = random_up_to(lengths[f]);
    }
    ++lengths[0];
    const double before = ComputeTermScore(profile, totals, 2, tf, lengths);
    ++tf[0];
    const double after = ComputeTermScore(profile, totals, 2, tf, lengths);
    EXPECT_GE(before, 0);
    EXPECT_GE(after, before);
    EXPECT_LE(after, 2 * Similarity(profile, totals).max_impact());
  }
}

}  // namespace
}  // namespace fieldstone
