// Saved profiles and overrides.

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/broker/fixtures/test_cluster.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::broker {
namespace {

using absl::StatusCode;

constexpr char kCustomProfile[] = R"({"scorer": "field-sum", "k1": 0.9, "titleBonus": 1,
    "fields": {"Title": {"weight": 3}, "body": {"b": 0.2}, "headings": {"weight": 7}}})";

class ProfilesTest : public testing::Test {
 protected:
  ProfilesTest() { Upsert(broker(), RandomText(1).Documents(200, 200)); }

  Broker& broker() { return cluster_.broker(); }

  absl::Status UpdateCollection(const std::string& json) {
    return broker().UpdateCollection(FromJson<v1::UpdateCollectionRequest>(json)).status();
  }
  absl::Status SaveProfile(const std::string& name, const std::string& profile) {
    return UpdateCollection(absl::StrCat(R"({"saveProfiles": {")", name, R"(": )", profile, "}}"));
  }

  // `keys` are additional members of the request's JSON object.
  static v1::SearchRequest MakeRequest(const std::string& keys) {
    return FromJson<v1::SearchRequest>(absl::StrCat(R"({"query": "w0 w3", )", keys, "}"));
  }
  std::vector<std::string> GetHits(const std::string& keys) {
    return FormatHits(broker(), MakeRequest(keys));
  }
  std::vector<std::string> GetHitsWithProfile(const std::string& profile) {
    return GetHits(R"("profile": )" + profile);
  }

  TestCluster cluster_{2, Transport::kRemote};
};

TEST_F(ProfilesTest, SavedProfileIsSharedAndSurvivesRestartAndReindex) {
  const auto other = MakeRemoteBroker(cluster_.addresses());
  const v1::SearchRequest named = MakeRequest(R"("profileName": "mine")");
  ASSERT_NE(FormatHits(*other, MakeSearchRequest("w0 w3")), GetHitsWithProfile(kCustomProfile));
  ASSERT_OK(SaveProfile("mine", kCustomProfile));
  EXPECT_EQ(FormatHits(*other, named), GetHitsWithProfile(kCustomProfile));
  ASSERT_OK(
      SaveProfile("mine", R"({"k1": 5, "fields": {"headings": {"weight": 2}, "body": {"b": 0}}})"));
  EXPECT_EQ(FormatHits(*other, named), FormatHits(broker(), named));

  const std::vector<std::string> before = FormatHits(broker(), named);
  cluster_.Restart();
  EXPECT_EQ(FormatHits(broker(), named), before);
  ASSERT_OK(Reindex(broker(), FromJson<v1::ReindexCollectionRequest>(
                                  R"({"schema": {"textFields": [{"name": "body"}]}})")));
  EXPECT_EQ(FormatHits(broker(), named), GetHitsWithProfile(R"({"k1": 5, "b": 0})"));
}

TEST_F(ProfilesTest, TheServingProfileIsACopy) {
  ASSERT_OK(UpdateCollection(absl::StrCat(
      R"({"servingProfileName": "v1.2", "saveProfiles": {"v1.2": )", kCustomProfile, "}}")));
  EXPECT_THAT(TrySearch(broker(), MakeRequest(R"("profileName": "v1")")),
              FailsWith(StatusCode::kNotFound, "trec-named-page, v1.2"));
  ASSERT_OK(UpdateCollection(R"({"deleteProfiles": ["v1.2"]})"));
  EXPECT_THAT(TrySearch(broker(), MakeRequest(R"("profileName": "v1.2")")),
              FailsWith(StatusCode::kNotFound, "unknown profile 'v1.2'"));
  EXPECT_EQ(FormatHits(broker(), MakeSearchRequest("w0 w3")), GetHitsWithProfile(kCustomProfile));
}

TEST_F(ProfilesTest, InvalidUpdateIsRejectedAtomically) {
  const auto invalid = [](const char* text) {
    return FailsWith(StatusCode::kInvalidArgument, text);
  };
  EXPECT_THAT(SaveProfile("site", "{}"), invalid("built-in"));
  EXPECT_THAT(SaveProfile("my own", "{}"), invalid("cannot name a profile"));
  EXPECT_THAT(SaveProfile("mine", R"({"fields": {"url": {}}})"), invalid("unknown field 'url'"));
  EXPECT_THAT(UpdateCollection(R"({"deleteProfiles": ["default"]})"), invalid("built-in"));
  EXPECT_THAT(UpdateCollection(R"({"saveProfiles": {"a": {}}, "deleteProfiles": ["b"]})"),
              FailsWith(StatusCode::kNotFound, "'b'"));
  v1::UpdateCollectionRequest many;
  for (int i = 0; i <= kMaxSavedProfiles; ++i) (*many.mutable_save_profiles())[absl::StrCat(i)];
  EXPECT_THAT(broker().UpdateCollection(many), invalid("at most 100"));
  EXPECT_TRUE(ValueOrDie(broker().GetCollection({})).collection().profiles().empty());
}

TEST_F(ProfilesTest, OverridesReplaceOnlyWhatTheySet) {
  ASSERT_OK(SaveProfile("mine", kCustomProfile));
  EXPECT_EQ(GetHits(R"("profileName": "mine", "overrides": {})"),
            GetHitsWithProfile(kCustomProfile));
  EXPECT_EQ(GetHits(R"("profileName": "mine",
                    "overrides": {"titleBonus": 0, "fields": {"TITLE": {"b": 1}}})"),
            GetHitsWithProfile(R"({"scorer": "field-sum", "k1": 0.9, "fields": {
                "title": {"weight": 3, "b": 1}, "body": {"b": 0.2}, "headings": {"weight": 7}}})"));
  EXPECT_EQ(GetHits(R"("profileName": "mine",
                    "overrides": {"scorer": "bm25f", "b": 0.4, "fields": {"title": {"b": 1}}})"),
            GetHitsWithProfile(R"({"k1": 0.9, "b": 0.4, "titleBonus": 1, "fields": {
                "title": {"weight": 3, "b": 1}, "headings": {"weight": 7}}})"));
  EXPECT_THAT(TrySearch(broker(), MakeRequest(R"("overrides": {"k1": -1})")),
              FailsWith(StatusCode::kInvalidArgument, "k1 is -1"));
}

TEST_F(ProfilesTest, PageTokenDependsOnRankingButNotOnExplain) {
  ASSERT_OK(SaveProfile("mine", kCustomProfile));
  v1::SearchRequest request = MakeRequest(R"("profileName": "mine", "paginate": true,
      "overrides": {"fields": {"title": {"weight": 2}, "body": {"weight": 3}, "summary": {}}})");
  request.set_page_token(ValueOrDie(TrySearch(broker(), request)).next_page_token());
  request.set_explain(true);
  const v1::SearchResponse second = ValueOrDie(TrySearch(broker(), request));
  ASSERT_EQ(second.hits_size(), 10);
  EXPECT_EQ(second.hits(9).explanation().score(), second.hits(9).score());

  ASSERT_OK(SaveProfile("mine", "{}"));
  EXPECT_THAT(TrySearch(broker(), request), FailsWith(StatusCode::kFailedPrecondition, "profile"));
  request.mutable_overrides()->set_k1(3);
  EXPECT_THAT(TrySearch(broker(), request), FailsWith(StatusCode::kInvalidArgument, "page_token"));
}

}  // namespace
}  // namespace fieldstone::broker
