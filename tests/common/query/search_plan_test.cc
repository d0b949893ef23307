#include "common/query/search_plan.h"

#include <string>

#include "common/base/status_macros.h"
#include "fieldstone/v1/search.pb.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/from_json.h"
#include "tests/support/status_matchers.h"

namespace fieldstone {
namespace {

using ::testing::ElementsAre;
using ::testing::SizeIs;

absl::StatusOr<SearchPlan> PlanFromJson(const std::string& json) {
  SearchPlan plan;
  RETURN_IF_ERROR(
      PlanSearch(FromJson<v1::SearchRequest>(json), SearchSettings(Schema::Standard()), plan));
  return plan;
}

TEST(SearchPlanTest, DefaultsToTenHitsUnderTheDefaultProfile) {
  const SearchPlan plan = ValueOrDie(PlanFromJson(R"({"query": "herons"})"));
  EXPECT_EQ(plan.k, 10);
  EXPECT_EQ(plan.profile, Profile::Default(Schema::Standard()));
  EXPECT_THAT(plan.query.terms, ElementsAre("heron"));
}

TEST(SearchPlanTest, BoundsThePageSize) {
  EXPECT_EQ(ValueOrDie(PlanFromJson(R"({"pageSize": 10000})")).k, 10'000);
  EXPECT_THAT(PlanFromJson(R"({"pageSize": 10001})"), FailsWith(kInvalid, "page_size is 10001"));
  EXPECT_THAT(PlanFromJson(R"({"pageSize": -1})"), FailsWith(kInvalid, "page_size is -1"));
}

TEST(SearchPlanTest, ScorerOverridesOnlyTheProfileScorer) {
  Profile site = ValueOrDie(Profile::GetBuiltIn("site", Schema::Standard()));
  site.scorer = Scorer::kFieldSum;
  EXPECT_EQ(ValueOrDie(PlanFromJson(R"({"profileName": "site", "scorer": "field-sum"})")).profile,
            site);

  const Profile inline_profile =
      ValueOrDie(PlanFromJson(R"({"profile": {"scorer": "bm25", "k1": 3}})")).profile;
  EXPECT_EQ(inline_profile.scorer, Scorer::kBm25);
  EXPECT_EQ(inline_profile.k1, 3);
}

TEST(SearchPlanTest, ParsesOperatorsUnlessPlain) {
  EXPECT_THAT(ValueOrDie(PlanFromJson(R"({"query": "cat -dog"})")).query.scored, SizeIs(1));
  EXPECT_THAT(ValueOrDie(PlanFromJson(R"({"query": "cat -dog", "plain": true})")).query.scored,
              SizeIs(2));
}

TEST(SearchPlanTest, PropagatesProfileAndQueryErrors) {
  EXPECT_THAT(PlanFromJson(R"({"profileName": "blog"})"),
              FailsWith(absl::StatusCode::kNotFound, "blog"));
  EXPECT_THAT(PlanFromJson(R"({"profile": {"b": 2}})"), FailsWith(kInvalid, "b is 2"));
  EXPECT_THAT(PlanFromJson(R"({"scorer": "tfidf"})"), FailsWith(kInvalid, "tfidf"));
  EXPECT_THAT(PlanFromJson(R"({"query": ")" + std::string(20'000, 'x') + "\"}"),
              FailsWith(kInvalid, "20000 bytes"));
}

}  // namespace
}  // namespace fieldstone
