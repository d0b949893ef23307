// A filtered search reveals no word that only filtered-out documents have.

#include <string>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/broker/fixtures/test_cluster.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::broker {
namespace {

class FilterPrivacyTest : public testing::TestWithParam<std::tuple<int, Transport>> {
 protected:
  FilterPrivacyTest() {
    EXPECT_OK(broker().CreateCollection(FromJson<v1::CreateCollectionRequest>(
        R"({"collection": {"name": "default", "schema": {"attributes": [{"name": "team", "type": 1}]}}})")));
    Upsert(broker(), {{"a1", R"({"team": "blue", "body": "projectzeus merger cart Résumé"})"},
                      {"a2", R"({"team": "blue", "body": "cart planet walking"})"},
                      {"a3", R"({"team": "blue", "body": "cart menu"})"},
                      {"b1", R"({"team": "red", "body": "menu card resume"})"},
                      {"b2", R"({"team": "red", "body": "care planks walked"})"},
                      {"b3", R"({"team": "red", "body": "care"})"},
                      {"b4", R"({"team": "red", "body": "layoffs"})"}});
    Delete(broker(), {"b4"});
  }

  Broker& broker() { return cluster_.broker(); }

  v1::SearchResponse SearchRedTeam(const std::string& query, const std::string& options) {
    return ValueOrDie(TrySearch(broker(), FromJson<v1::SearchRequest>(absl::StrCat(
                                              R"({"filter": {"text": "team = red"}, "query": ")",
                                              query, "\", ", options, "}"))));
  }

  std::string GetSuggestion(const std::string& query) {
    return SearchRedTeam(query, R"("suggest": true)").did_you_mean();
  }

  TestCluster cluster_{std::get<0>(GetParam()), std::get<1>(GetParam())};
};

INSTANTIATE_TEST_SUITE_P(, FilterPrivacyTest,
                         testing::Values(std::tuple(1, Transport::kInProcess),
                                         std::tuple(4, Transport::kInProcess),
                                         std::tuple(3, Transport::kRemote)));

TEST_P(FilterPrivacyTest, SuggestionsComeFromPassingDocumentsAlone) {
  EXPECT_EQ(GetSuggestion("projectzeu"), "");
  EXPECT_EQ(GetSuggestion("layofs"), "");
  EXPECT_EQ(GetSuggestion("carx"), "care") << "the commonest among the documents that pass";
  EXPECT_EQ(GetSuggestion("planex"), "planks") << "although a hidden word is nearer";
  EXPECT_EQ(GetSuggestion("resumx"), "resume") << "not as a hidden document spells it";
  EXPECT_EQ(GetSuggestion("walkinx"), "") << "a hidden form of a visible term";
  EXPECT_EQ(GetSuggestion("cart"), "care") << "no suggestion would reveal that the word exists";
  EXPECT_EQ(GetSuggestion("card menu"), "") << "visible on one shard is enough";
  EXPECT_EQ(SearchRedTeam("cart", R"("suggest": true, "prefix": true)").did_you_mean(), "care");
  EXPECT_EQ(SearchRedTeam("plan", R"("suggest": true, "prefix": true)").did_you_mean(), "");
}

TEST_P(FilterPrivacyTest, ExplanationsShowHiddenWordsAndPrefixesAsAbsent) {
  const v1::SearchResponse response =
      SearchRedTeam("menu nowhere merger projectz", R"("explain": true, "prefix": true)");
  ASSERT_EQ(response.hits_size(), 1);
  const v1::Explanation& explanation = response.hits(0).explanation();
  EXPECT_EQ(explanation.score(), response.hits(0).score());
  ASSERT_EQ(explanation.terms_size(), 5);
  EXPECT_EQ(explanation.terms(0).df(), 2) << "a filter changes no score";
  for (int i = 1; i < explanation.terms_size(); ++i) {
    EXPECT_EQ(explanation.terms(i).df(), 0) << explanation.terms(i).term();
    EXPECT_EQ(explanation.terms(i).idf(), explanation.terms(1).idf());
  }
}

TEST_P(FilterPrivacyTest, TypeAheadAndFacetsCountPassingDocumentsAlone) {
  const std::string options =
      R"("prefix": true, "countHits": true, "facets": [{"attribute": "team"}])";
  const v1::SearchResponse hidden = SearchRedTeam("projectz", options);
  EXPECT_EQ(hidden.DebugString().find("blue"), std::string::npos);
  EXPECT_EQ(hidden.total_hits(), 0);
  const v1::SearchResponse shared = SearchRedTeam("car", options);
  ASSERT_EQ(shared.facets(0).buckets_size(), 1);
  EXPECT_EQ(shared.facets(0).buckets(0).count(), 3);
}

}  // namespace
}  // namespace fieldstone::broker
