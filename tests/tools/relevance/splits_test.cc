#include "tools/relevance/splits.h"

#include <algorithm>
#include <set>
#include <string>

#include "tests/support/status_matchers.h"

namespace fieldstone::relevance {
namespace {

using testing::ElementsAre;
using testing::SizeIs;

std::vector<JudgedQuery> MakeQueries(int count) {
  std::vector<JudgedQuery> queries(count);
  for (int q = 0; q < count; ++q) queries[q].text = "word " + std::to_string(q);
  return queries;
}

TEST(SplitsTest, TestsEachQueryOnceAndKeepsDuplicatesTogether) {
  std::vector<JudgedQuery> queries = MakeQueries(20);
  for (int q = 0; q < 20; ++q) queries.push_back({.text = std::to_string(q) + "  WORD"});
  const TuningPlan plan = ValueOrDie(PlanCrossValidation(queries, 4, 1));
  std::set<size_t> tested;
  for (const auto& [development, test] : plan.splits) {
    ASSERT_THAT(test, SizeIs(10));
    EXPECT_THAT(development, SizeIs(30));
    for (const size_t q : test) {
      EXPECT_TRUE(tested.insert(q).second);
      for (const size_t fitted : development) EXPECT_NE(fitted % 20, q % 20);
    }
  }
  EXPECT_THAT(tested, SizeIs(40));
  EXPECT_THAT(plan.final_development, SizeIs(40));
}

TEST(SplitsTest, DependsOnTheSeedAndNotOnTheOrder) {
  std::vector<JudgedQuery> queries = MakeQueries(30);
  const auto tested = [&](int seed) {
    const TuningPlan plan = ValueOrDie(PlanHoldout(queries, 0.3, seed));
    EXPECT_EQ(plan.final_development, plan.splits.at(0).development);
    std::set<std::string> texts;
    for (const size_t q : plan.splits[0].test) texts.insert(queries[q].text);
    return texts;
  };
  const std::set<std::string> first = tested(1);
  EXPECT_THAT(first, SizeIs(9));
  EXPECT_NE(tested(2), first);
  std::ranges::reverse(queries);
  EXPECT_EQ(tested(1), first);
}

TEST(SplitsTest, DoesNotFitOnAQueryThatIsAlsoGivenAsATest) {
  std::vector<JudgedQuery> queries = MakeQueries(10);
  queries.push_back(queries[1]);
  const TuningPlan plan = ValueOrDie(PlanHoldoutOfLast(queries, 3));
  EXPECT_THAT(plan.final_development, ElementsAre(0, 2));
  EXPECT_THAT(plan.splits.at(0).test, ElementsAre(3, 4, 5, 6, 7, 8, 9, 10));
}

TEST(SplitsTest, RejectsTooFewQueries) {
  EXPECT_THAT(PlanHoldout(MakeQueries(9), 0.5, 1), FailsWith(kInvalid, "at least 10"));
  EXPECT_THAT(PlanCrossValidation(MakeQueries(11), 12, 1), FailsWith(kInvalid, "at least 12"));
  EXPECT_THAT(PlanHoldoutOfLast(MakeQueries(10), 0), FailsWith(kInvalid, "none is left"));
}

}  // namespace
}  // namespace fieldstone::relevance
