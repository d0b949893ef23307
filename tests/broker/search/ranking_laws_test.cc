// The rules and laws of docs/ranking.md, on real documents across shards.

#include <cmath>
#include <string>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/broker/fixtures/test_cluster.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::broker {
namespace {

class RankingLawsTest : public testing::Test {
 protected:
  Broker& broker() { return cluster_.broker(); }

  v1::SearchResponse Search(const std::string& query, const std::string& profile,
                            const std::string& collection = "") {
    v1::SearchRequest request = MakeSearchRequest(query);
    request.set_collection(collection);
    request.set_page_size(1000);
    request.set_explain(true);
    *request.mutable_profile() = FromJson<v1::Profile>(profile);
    return ValueOrDie(TrySearch(broker(), request));
  }

  // Returns the explanation of the hit with `id`.
  v1::Explanation Explain(const std::string& id, const std::string& query,
                          const std::string& profile = "{}") {
    const v1::SearchResponse response = Search(query, profile);
    for (const v1::Hit& hit : response.hits()) {
      if (hit.id() == id) return hit.explanation();
    }
    ADD_FAILURE() << id << " is no hit for " << query;
    return {};
  }

  TestCluster cluster_{3, Transport::kInProcess};
};

TEST_F(RankingLawsTest, StatisticsAreThoseOfAllLiveDocuments) {
  Upsert(broker(), {{"a", R"({"title": "Moss", "body": ["the moss of", "a wall"]})"},
                    {"b", R"({"summary": "moss", "body": "stone"})"},
                    {"c", R"({"title": "Dry stone wall", "body": ""})"},
                    {"gone", R"({"title": "moss moss", "body": "moss"})"}});
  Delete(broker(), {"gone"});
  const v1::Explanation explanation =
      Explain("a", "body:moss", R"({"b": 0.5, "fields": {"summary": {"weight": 0}}})");
  EXPECT_EQ(explanation.documents(), 3);
  const v1::TermExplanation& term = explanation.terms(0);
  EXPECT_EQ(term.df(), 2);
  EXPECT_DOUBLE_EQ(term.idf(), std::log(1 + (1.5 / 2.5)));
  ASSERT_EQ(term.fields_size(), 1);
  EXPECT_EQ(term.fields(0).tf(), 1);
  EXPECT_EQ(term.fields(0).length(), 5);
  EXPECT_EQ(term.fields(0).average_length(), 3);
  EXPECT_DOUBLE_EQ(term.fields(0).norm(), 0.5 + (0.5 * 5 / 3));
  EXPECT_DOUBLE_EQ(explanation.score(), term.idf() * 0.75 / (2 + 0.75));

  EXPECT_EQ(Explain("a", "moss moss").score(), 2 * Explain("a", "moss").score());
  EXPECT_DOUBLE_EQ(Explain("a", "moss", R"({"classicScale": true})").score(),
                   3 * Explain("a", "moss").score());
}

TEST_F(RankingLawsTest, TitleRulesActOutsideSaturation) {
  Upsert(broker(), {{"exact", R"({"title": "The Stone Walls"})"},
                    {"longer", R"({"title": "A wall of dry stone, stone", "body": "stone wall"})"},
                    {"part", R"({"title": "The stone", "body": "wall"})"}});
  const std::string bonus = R"({"titleBonus": 3})";
  EXPECT_EQ(Explain("exact", "the stone wall stone", bonus).title_bonus(), 3);
  EXPECT_EQ(Explain("longer", "the stone wall", bonus).title_bonus(), 2);
  EXPECT_EQ(Explain("part", "the stone wall", bonus).title_bonus(), 0);
  EXPECT_EQ(Explain("part", "stone body:wall", bonus).title_bonus(), 3);
  EXPECT_EQ(Explain("part", "the", bonus).title_bonus(), 1.5);
  const std::string no_title = R"({"titleBonus": 3, "fields": {"title": {"weight": 0}}})";
  EXPECT_EQ(Explain("longer", "stone wall", no_title).title_bonus(), 0);

  const v1::SearchResponse by_score = Search("the stone wall", R"({"b": 0})");
  const v1::SearchResponse by_title =
      Search("the stone wall", R"({"b": 0, "exactTitleFirst": true})");
  EXPECT_EQ(by_score.hits(0).id(), "longer");
  EXPECT_EQ(by_title.hits(0).id(), "exact");
  EXPECT_EQ(by_title.hits(0).score(), Explain("exact", "the stone wall", R"({"b": 0})").score());
}

TEST_F(RankingLawsTest, EveryScorerIsBm25OnOneFieldThatEveryDocumentHas) {
  RandomText random(1);
  Corpus corpus;
  for (int i = 0; i < 100; ++i)
    corpus[absl::StrCat(i)] = absl::StrCat(R"({"body": ")", random.Words(1, 30), "\"}");
  Upsert(broker(), corpus);
  for (const char* scorer : {"bm25f", "bm25f-simple", "field-sum", "bm25"}) {
    const v1::SearchResponse response =
        Search("w1", absl::StrCat(R"({"k1": 1.2, "scorer": ")", scorer, "\"}"));
    ASSERT_GT(response.hits_size(), 20);
    for (const v1::Hit& hit : response.hits()) {
      const v1::TermExplanation& term = hit.explanation().terms(0);
      const v1::FieldExplanation& body = *term.fields().rbegin();
      const double norm = 0.25 + (0.75 * body.length() / body.average_length());
      EXPECT_NEAR(hit.score(), term.idf() * body.tf() / (body.tf() + (1.2 * norm)), 1e-12);
    }
  }
}

TEST_F(RankingLawsTest, SimpleBm25fIsBm25OnFieldsThatAreWrittenOutTheirWeightsTimes) {
  RandomText random(2);
  Corpus once;
  Corpus repeated;
  for (int i = 0; i < 100; ++i) {
    const std::string title = random.Words(0, 4) + " ";
    const std::string body = random.Words(0, 30) + " ";
    once[absl::StrCat(i)] = absl::StrCat(R"({"title": ")", title, R"(", "body": ")", body, "\"}");
    repeated[absl::StrCat(i)] =
        absl::StrCat(R"({"body": ")", title, title, title, body, body, "\"}");
  }
  Upsert(broker(), once);
  ValueOrDie(broker().CreateCollection(
      FromJson<v1::CreateCollectionRequest>(R"({"collection": {"name": "repeated"}})")));
  Upsert(broker(), repeated, "repeated");
  const v1::SearchResponse weighted = Search("w0 w2 w5", R"({"scorer": "bm25f-simple",
      "fields": {"title": {"weight": 3}, "body": {"weight": 2}}})");
  ASSERT_GT(weighted.hits_size(), 50);
  EXPECT_EQ(FormatHits(weighted),
            FormatHits(Search("w0 w2 w5", R"({"scorer": "bm25"})", "repeated")));
}

}  // namespace
}  // namespace fieldstone::broker
