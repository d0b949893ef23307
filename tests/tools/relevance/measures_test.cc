#include "tools/relevance/measures.h"

#include <cmath>

#include "tests/support/status_matchers.h"
#include "tools/relevance/comparison.h"

namespace fieldstone::relevance {
namespace {

TEST(MeasureTest, MatchesValuesComputedFromTheDefinitions) {
  const RelevantHits ideal = MakeIdealRanking({{"a", 1}, {"b", 3}, {"c", 0}, {"d", 2}, {"e", -1}});
  const RelevantHits relevant_hits = {{.rank = 3, .grade = 3}, {.rank = 7, .grade = 1}};
  const auto value = [&](const char* name) {
    return ValueOrDie(Measure::Parse(name)).Compute(relevant_hits, ideal);
  };
  const double best = 3 + (2 / std::log2(3)) + 0.5;
  EXPECT_DOUBLE_EQ(value("ndcg"), (1.5 + (1 / 3.0)) / best);
  EXPECT_DOUBLE_EQ(value("ndcg6"), 1.5 / best);
  EXPECT_DOUBLE_EQ(value("mrr"), 1 / 3.0);
  EXPECT_DOUBLE_EQ(value("map"), ((1 / 3.0) + (2 / 7.0)) / 3);
  EXPECT_DOUBLE_EQ(value("p10"), 0.2);
  EXPECT_DOUBLE_EQ(value("recall7"), 2 / 3.0);
  EXPECT_EQ(value("mrr2"), 0);
  EXPECT_EQ(value("first"), 0);
}

TEST(MeasureTest, ReadsTheUsualSpellingsAndNoOthers) {
  EXPECT_EQ(ValueOrDie(Measure::Parse("nDCG@20")).name(), "ndcg20");
  EXPECT_EQ(ValueOrDie(Measure::Parse("MAP")).name(), "map");
  EXPECT_EQ(ValueOrDie(Measure::Parse("P@1")).name(), "first");
  for (const char* name : {"", "p", "ndcg@", "ndcg0", "ndcg@-1", "ndcg10x", "map10001", "bpref"}) {
    EXPECT_THAT(Measure::Parse(name), FailsWith(absl::StatusCode::kInvalidArgument, "give"))
        << name;
  }
}

TEST(ComparisonTest, IsExactForFewChanges) {
  // Of the 16 signings of 1, 2, 3 and 4, six add up to 6 or more either way.
  const Comparison comparison = Comparison::Compute(QueryValues{0, 0.2, 0, 0.1, 0.3},
                                                    QueryValues{0.1, 0, 0.3, 0.5, 0.1 + 0.2});
  EXPECT_DOUBLE_EQ(comparison.p_value, 6 / 16.0);
  EXPECT_DOUBLE_EQ(comparison.difference, 0.6 / 5);
  EXPECT_EQ(comparison.win_count, 3);
  EXPECT_EQ(comparison.loss_count, 1);
  EXPECT_EQ(Comparison::Compute(QueryValues{0.5}, QueryValues{0.5}).p_value, 1);
}

TEST(ComparisonTest, EstimatesTheSignTestForEqualChanges) {
  QueryValues changes(100, 1);
  std::fill_n(changes.begin(), 40, -1);
  const Comparison comparison = Comparison::Compute(QueryValues(100), changes);
  // Twice the chance of 60 heads or more in 100 tosses.
  EXPECT_NEAR(comparison.p_value, 0.0569, 0.006);
  EXPECT_FALSE(comparison.IsSignificantGain());
  changes[0] = 1;
  EXPECT_TRUE(Comparison::Compute(QueryValues(100), changes).IsSignificantGain());
  EXPECT_FALSE(Comparison::Compute(changes, QueryValues(100)).IsSignificantGain());
}

}  // namespace
}  // namespace fieldstone::relevance
