#include "common/scoring/profile.h"

#include <string>

#include "fieldstone/v1/collection.pb.h"
#include "fieldstone/v1/profile.pb.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/from_json.h"
#include "tests/support/status_matchers.h"

namespace fieldstone {
namespace {

using ::testing::ElementsAre;

absl::StatusOr<Profile> MakeProfile(const std::string& json,
                                    const Schema& schema = Schema::Standard()) {
  return Profile::FromProto(FromJson<v1::Profile>(json), schema);
}

TEST(ProfileTest, BuiltInsHaveTheirPublishedParameters) {
  const Schema schema = Schema::Standard();
  EXPECT_EQ(Profile::Default(schema),
            ValueOrDie(MakeProfile(R"({"k1": 2, "b": 0.75, "titleBonus": 2,
      "fields": {"title": {"weight": 5}, "headings": {"weight": 2}}})")));
  EXPECT_EQ(ValueOrDie(Profile::GetBuiltIn("default", schema)), Profile::Default(schema));
  EXPECT_EQ(
      ValueOrDie(Profile::GetBuiltIn("site", schema)),
      ValueOrDie(MakeProfile(R"({"k1": 1.2, "b": 0.5, "titleBonus": 2, "exactTitleFirst": true,
                "fields": {"title": {"weight": 12}, "headings": {"weight": 4}}})")));
}

TEST(ProfileTest, BuiltInsFollowTheSchemaAndIgnoreFieldsThatItLacks) {
  const Schema schema = ValueOrDie(Schema::FromProto(
      FromJson<v1::Schema>(R"({"textFields": [{"name": "anchor"}, {"name": "url"}]})")));
  EXPECT_EQ(ValueOrDie(Profile::GetBuiltIn("trec-topic-distillation", schema)),
            ValueOrDie(MakeProfile(
                R"({"k1": 27.5, "fields": {"anchor": {"weight": 35, "b": 0.6}}})", schema)));
}

TEST(ProfileTest, TheTrecProfilesHaveTheirPublishedWeights) {
  const Schema schema = ValueOrDie(Schema::FromProto(FromJson<v1::Schema>(
      R"({"textFields": [{"name": "title"}, {"name": "anchor"}, {"name": "body"}]})")));
  const Profile topic = ValueOrDie(Profile::GetBuiltIn("trec-topic-distillation", schema));
  EXPECT_THAT(topic.field_weight, ElementsAre(38.4, 35, 1, 0, 0, 0, 0, 0));
  EXPECT_THAT(topic.field_b, ElementsAre(0.95, 0.6, 0.7, 0, 0, 0, 0, 0));
  const Profile named = ValueOrDie(Profile::GetBuiltIn("trec-named-page", schema));
  EXPECT_EQ(named.k1, 4.9);
  EXPECT_THAT(named.field_weight, ElementsAre(13.5, 11.5, 1, 0, 0, 0, 0, 0));
  EXPECT_EQ(named.field_b, topic.field_b);
}

TEST(ProfileTest, AnUnknownNameListsTheChoices) {
  EXPECT_THAT(Profile::GetBuiltIn("blog", Schema::Standard()),
              FailsWith(absl::StatusCode::kNotFound, "'blog': use one of default, site"));
  EXPECT_THAT(MakeProfile(R"({"scorer": "tfidf"})"), FailsWith(kInvalid, "'tfidf': use bm25f"));
  EXPECT_THAT(MakeProfile(R"({"fields": {"titel": {}}})"),
              FailsWith(kInvalid, "'titel': the collection's text fields are title, summary"));
}

TEST(ProfileTest, ParsesEveryScorerName) {
  EXPECT_EQ(ValueOrDie(ParseScorer("bm25f")), Scorer::kBm25f);
  EXPECT_EQ(ValueOrDie(ParseScorer("bm25f-simple")), Scorer::kBm25fSimple);
  EXPECT_EQ(ValueOrDie(ParseScorer("field-sum")), Scorer::kFieldSum);
  EXPECT_EQ(ValueOrDie(ParseScorer("bm25")), Scorer::kBm25);
}

TEST(ProfileTest, AppliesDefaultsButPreservesExplicitZeros) {
  const Profile profile = ValueOrDie(
      MakeProfile(R"({"b": 0.25, "fields": {"Summary": {"weight": 0}, "body": {"b": 0}}})"));
  EXPECT_EQ(profile.scorer, Scorer::kBm25f);
  EXPECT_EQ(profile.k1, 2);
  EXPECT_EQ(profile.title_bonus, 0);
  EXPECT_FALSE(profile.exact_title_first);
  EXPECT_FALSE(profile.classic_scale);
  EXPECT_THAT(profile.field_weight, ElementsAre(1, 0, 1, 1, 0, 0, 0, 0));
  EXPECT_THAT(profile.field_b, ElementsAre(0.25, 0.25, 0.25, 0, 0, 0, 0, 0));
}

TEST(ProfileTest, NamesAParameterThatIsOutOfRange) {
  EXPECT_THAT(MakeProfile(R"({"k1": 0})"), FailsWith(kInvalid, "k1 is 0"));
  EXPECT_THAT(MakeProfile(R"({"k1": "Infinity"})"), FailsWith(kInvalid, "k1 is inf"));
  EXPECT_THAT(MakeProfile(R"({"b": 1.5})"), FailsWith(kInvalid, "b is 1.5"));
  EXPECT_THAT(MakeProfile(R"({"titleBonus": -1})"), FailsWith(kInvalid, "titleBonus is -1"));
  EXPECT_THAT(MakeProfile(R"({"fields": {"body": {"weight": "NaN"}}})"),
              FailsWith(kInvalid, "body weight is nan"));
  EXPECT_THAT(MakeProfile(R"({"fields": {"body": {"b": -0.1}}})"),
              FailsWith(kInvalid, "body b is -0.1"));
}

TEST(ProfileTest, RejectsAFieldThatIsNamedTwice) {
  EXPECT_THAT(MakeProfile(R"({"fields": {"body": {}, "Body": {}}})"),
              FailsWith(kInvalid, "'body' twice"));
}

}  // namespace
}  // namespace fieldstone
