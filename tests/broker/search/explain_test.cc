// Explanations, evidence and features must agree with searches to the last bit.

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/scoring/evidence.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/broker/fixtures/test_cluster.h"
#include "tests/shard/fixtures/data_generator.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::broker {
namespace {

using namespace std::chrono_literals;
using absl::StatusCode;
using ::testing::ElementsAre;

constexpr char kExplainedCollection[] = R"({"collection": {"name": "default",
    "schema": {"attributes": [{"name": "n", "type": 2}]},
    "synonyms": {"groups": [{"words": ["wall", "field"]}, {"words": ["w9", "w12", "w30"]}]}}})";
constexpr int kExplainIdCount = 500;

// The same documents, some replaced and some deleted, in several layouts.
class ExplainTest : public testing::Test {
 protected:
  ExplainTest() {
    clusters_.push_back(std::make_unique<TestCluster>(1, Transport::kInProcess));
    clusters_.push_back(std::make_unique<TestCluster>(4, Transport::kInProcess));
    clusters_.push_back(std::make_unique<TestCluster>(3, Transport::kRemote));
    for (const auto& cluster : clusters_)
      ValueOrDie(cluster->broker().CreateCollection(
          FromJson<v1::CreateCollectionRequest>(kExplainedCollection)));
    for (int round = 0; round < 3; ++round) WriteRound();
  }

  void WriteRound() {
    Corpus written;
    std::vector<std::string> deleted;
    for (const auto& [id, json] :
         generator_.MakeChanges(300, kExplainIdCount, 8, /*deletes=*/true)) {
      if (json.empty()) {
        deleted.push_back(id);
      } else {
        written[id] = absl::StrCat(R"({"n": )", generator_.NextBelow(9), ",", json.substr(1));
        live_.insert(id);
      }
    }
    for (const std::string& id : deleted) live_.erase(id);
    for (const auto& cluster : clusters_) {
      Upsert(cluster->broker(), written);
      Delete(cluster->broker(), deleted);
    }
  }

  // Returns a request with a random syntax, scorer and profile, and random options that affect
  // scoring or matching.
  v1::SearchRequest MakeRandomRequest() {
    v1::SearchRequest request = generator_.MakeRandomRequest();
    request.set_page_size(std::min(request.page_size(), 20));
    constexpr std::array kExtras = {R"({"prefix": true})",
                                    R"({"allWords": true})",
                                    R"({"minimumMatch": 2})",
                                    R"({"boost": {"attribute": "n", "half": 3, "weight": 0.7}})",
                                    R"({"filter": {"text": "n >= 4"}})",
                                    R"({"sort": [{"attribute": "n"}]})",
                                    R"({"view": "DOCUMENT_VIEW_JSON"})",
                                    R"({"paginate": true})",
                                    R"({"overrides": {"exactTitleFirst": true, "b": 1}})"};
    for (const char* extra : kExtras) {
      if (generator_.NextBelow(6) == 0) request.MergeFrom(FromJson<v1::SearchRequest>(extra));
    }
    if (generator_.NextBelow(25) == 0) {
      request.set_query("-stone");
      request.set_match_all_if_empty(true);
    }
    return request;
  }

  Broker& GetRandomBroker() { return clusters_[generator_.NextBelow(clusters_.size())]->broker(); }

  // Returns the evidence of the hits, followed by that of every other possible id.
  QueryEvidence GatherAll(const v1::SearchRequest& search) {
    v1::GatherEvidenceRequest request;
    *request.mutable_search() = search;
    for (int id = 0; id < kExplainIdCount; ++id) request.add_ids(absl::StrCat("d", id));
    return ValueOrDie(QueryEvidence::FromProto(
        ValueOrDie(GetRandomBroker().GatherEvidence(request, 30s)).evidence()));
  }

  std::map<std::string, Rank> GetAllMatches(v1::SearchRequest request) {
    request.set_page_size(kExplainIdCount);
    std::map<std::string, Rank> matches;
    const v1::SearchResponse response = ValueOrDie(TrySearch(GetRandomBroker(), request));
    for (const v1::Hit& hit : response.hits()) matches[hit.id()] = {hit.exact_title(), hit.score()};
    return matches;
  }

  shard::DataGenerator generator_{1};
  std::vector<std::unique_ptr<TestCluster>> clusters_;
  std::set<std::string> live_;
};

void ExpectExplanationSumsToScore(const v1::Explanation& explanation, const v1::Hit& hit) {
  const v1::Profile& profile = explanation.profile();
  double sum = 0;
  for (const v1::TermExplanation& term : explanation.terms()) {
    sum += term.contribution();
    double field_sum = 0;
    for (const v1::FieldExplanation& field : term.fields()) field_sum += field.contribution();
    ASSERT_NEAR(field_sum, term.contribution(), 1e-12 * field_sum);
    ASSERT_EQ(term.contribution(),
              term.idf() * (profile.classic_scale() ? profile.k1() + 1 : 1) * term.saturation());
    if (profile.scorer() == "field-sum") continue;
    ASSERT_NEAR(term.saturation(), term.weighted_tf() / (profile.k1() + term.weighted_tf()), 1e-12);
    ASSERT_LE(term.saturation(), 1);
  }
  ASSERT_EQ(sum + explanation.title_bonus() + explanation.boost(), hit.score());
  ASSERT_EQ(explanation.score(), hit.score());
  ASSERT_EQ(explanation.exact_title(), hit.exact_title());
  ASSERT_EQ(explanation.mismatch(), "");
}

// The profile has a map field, whose serialization order is unspecified.
std::string SerializeWithoutProfile(v1::Explanation explanation) {
  explanation.clear_profile();
  return explanation.SerializeAsString();
}

TEST_F(ExplainTest, ExplanationSumsToScoreInEveryLayout) {
  std::map<std::string, int> seen;
  for (int i = 0; i < 300; ++i) {
    v1::SearchRequest request = MakeRandomRequest();
    SCOPED_TRACE(request.ShortDebugString());
    const std::vector<std::string> plain_hits = FormatHits(GetRandomBroker(), request);
    request.set_explain(true);
    const v1::SearchResponse first = ValueOrDie(TrySearch(clusters_[0]->broker(), request));
    for (const auto& cluster : clusters_) {
      const v1::SearchResponse response = ValueOrDie(TrySearch(cluster->broker(), request));
      ASSERT_EQ(FormatHits(response), plain_hits);
      for (int hit = 0; hit < response.hits_size(); ++hit)
        ASSERT_EQ(SerializeWithoutProfile(response.hits(hit).explanation()),
                  SerializeWithoutProfile(first.hits(hit).explanation()));
    }
    for (const v1::Hit& hit : first.hits()) {
      ASSERT_NO_FATAL_FAILURE(ExpectExplanationSumsToScore(hit.explanation(), hit))
          << hit.DebugString();
      ++seen[hit.explanation().profile().scorer()];
      if (hit.exact_title()) ++seen["exact title"];
      if (hit.explanation().title_bonus() > 0) ++seen["title bonus"];
      if (hit.explanation().boost() > 0) ++seen["boost"];
    }
    if (first.hits().empty()) continue;
    const v1::Hit& last = *first.hits().rbegin();
    v1::ExplainRequest by_id;
    *by_id.mutable_search() = request;
    by_id.set_id(last.id());
    ASSERT_EQ(
        SerializeWithoutProfile(ValueOrDie(GetRandomBroker().Explain(by_id, 30s)).explanation()),
        SerializeWithoutProfile(last.explanation()));
  }
  EXPECT_THAT(seen, testing::AllOf(testing::SizeIs(7),
                                   testing::Each(testing::Pair(testing::_, testing::Gt(10)))));
}

TEST_F(ExplainTest, ADocumentHasAMismatchExactlyIfItIsNoHit) {
  std::set<std::string> reasons;
  for (int i = 0; i < 150; ++i) {
    const v1::SearchRequest request = MakeRandomRequest();
    SCOPED_TRACE(request.ShortDebugString());
    const std::map<std::string, Rank> matches = GetAllMatches(request);
    const QueryEvidence evidence = GatherAll(request);
    ASSERT_EQ(evidence.size(), live_.size());
    for (size_t document = 0; document < evidence.size(); ++document) {
      ASSERT_TRUE(live_.contains(evidence.id(document)));
      ASSERT_EQ(evidence.mismatch(document).empty(), matches.contains(evidence.id(document)))
          << evidence.id(document) << ": " << evidence.mismatch(document);
      reasons.insert(evidence.mismatch(document).substr(0, 25));
    }
  }
  EXPECT_THAT(reasons,
              testing::IsSupersetOf({"", "it does not pass the filt", "it lacks the required wor",
                                     "it lacks the required phr", "it has the excluded word ",
                                     "it has 1 of the free word", "it has none of the query'"}));
}

TEST_F(ExplainTest, EvidenceFromOneProfileGivesTheRanksOfAnyOther) {
  size_t compared = 0;
  for (int i = 0; i < 60; ++i) {
    v1::SearchRequest request = MakeRandomRequest();
    const QueryEvidence evidence = GatherAll(request);
    request.clear_overrides();
    for (int profiles = 0; profiles < 3;) {
      const v1::SearchRequest other = generator_.MakeRandomRequest();
      if (!other.has_profile()) continue;
      ++profiles;
      *request.mutable_profile() = other.profile();
      SCOPED_TRACE(request.ShortDebugString());
      std::vector<Rank> ranks(evidence.size());
      evidence.Score(ValueOrDie(Profile::FromProto(other.profile(), Schema::Standard())), ranks);
      const std::map<std::string, Rank> matches = GetAllMatches(request);
      for (size_t document = 0; document < ranks.size(); ++document) {
        const auto match = matches.find(evidence.id(document));
        if (match == matches.end()) continue;
        ASSERT_TRUE(ranks[document] == match->second) << match->first;
        ++compared;
      }
    }
  }
  EXPECT_GT(compared, 5000);
}

TEST_F(ExplainTest, FeaturesAreTheScoresOfTheSearchesThatTheyName) {
  v1::ExtractFeaturesRequest request = FromJson<v1::ExtractFeaturesRequest>(
      R"({"search": {"query": "stone w10 w11", "boost": {"attribute": "n", "half": 3}}})");
  request.mutable_ids()->Add(live_.begin(), live_.end());
  request.add_ids(*live_.begin());
  request.add_ids("absent");
  const v1::ExtractFeaturesResponse table =
      ValueOrDie(GetRandomBroker().ExtractFeatures(request, 30s));
  ASSERT_EQ(table.rows_size(), live_.size());
  const v1::SearchResponse hits = ValueOrDie(TrySearch(GetRandomBroker(), request.search()));
  for (int i = 0; i < 10; ++i) EXPECT_EQ(table.rows(i).id(), hits.hits(i).id());

  const auto expect_column = [&](const std::string& name, const v1::SearchRequest& search) {
    const auto column = std::ranges::find(table.names(), name) - table.names().begin();
    ASSERT_LT(column, table.names_size()) << name;
    const std::map<std::string, Rank> matches = GetAllMatches(search);
    ASSERT_GT(matches.size(), 20) << name;
    for (const v1::FeatureRow& row : table.rows()) {
      const auto match = matches.find(row.id());
      if (match == matches.end() && search.has_boost()) continue;
      ASSERT_EQ(row.values(static_cast<int>(column)),
                match == matches.end() ? 0 : match->second.score)
          << name << " of " << row.id();
    }
  };
  expect_column("score", request.search());
  v1::SearchRequest search = MakeSearchRequest(request.search().query());
  search.mutable_overrides()->set_title_bonus(0);
  for (const char* scorer : {"bm25f", "bm25f-simple", "field-sum", "bm25"}) {
    search.set_scorer(scorer);
    expect_column(scorer, search);
  }
  for (const std::string field : {"title", "body"}) {
    search = MakeSearchRequest(absl::StrCat(field, ":stone ", field, ":w10 ", field, ":w11"));
    search.mutable_profile();
    expect_column(field + ".bm25", search);
  }
}

class SmallExplainTest : public testing::Test {
 protected:
  SmallExplainTest() {
    Upsert(broker(), {{"a", R"({"title": "Dry stone walls", "body": "Moss grows on a wall"})"},
                      {"b", R"({"title": "Moss", "summary": "Soft and green"})"}});
  }

  Broker& broker() { return cluster_.broker(); }

  absl::StatusOr<v1::ExplainResponse> Explain(const std::string& id, const std::string& search) {
    v1::ExplainRequest request;
    *request.mutable_search() = FromJson<v1::SearchRequest>(search);
    request.set_id(id);
    return broker().Explain(request, 30s);
  }

  std::string GetMismatch(const std::string& search) {
    return ValueOrDie(Explain("a", search)).explanation().mismatch();
  }

  TestCluster cluster_{2, Transport::kRemote};
};

TEST_F(SmallExplainTest, ReportsWhyADocumentDoesNotMatch) {
  EXPECT_EQ(GetMismatch(R"({"query": "moss"})"), "");
  EXPECT_EQ(GetMismatch(R"({"query": "green"})"), "it has none of the query's words");
  EXPECT_EQ(GetMismatch(R"({"query": "-green"})"), "the query has no word to look for");
  EXPECT_EQ(GetMismatch(R"({"query": "+title:moss"})"),
            "it lacks the required word 'moss' in title");
  EXPECT_EQ(GetMismatch(R"({"query": "\"wall moss\""})"),
            "it lacks the required phrase 'wall moss'");
  EXPECT_EQ(GetMismatch(R"({"query": "moss -\"stone walls\""})"),
            "it has the excluded phrase 'stone wall'");
  EXPECT_EQ(GetMismatch(R"({"query": "moss gre", "prefix": true, "allWords": true})"),
            "it lacks the required word 'gre*'");
  EXPECT_EQ(GetMismatch(R"({"query": "moss", "overrides": {"fields": {"body": {"weight": 0}}}})"),
            "it has none of the query's words, in fields of weight above 0");
}

TEST_F(SmallExplainTest, CountsLengthsCoverageAndTitles) {
  const auto request =
      FromJson<v1::ExtractFeaturesRequest>(R"({"search": {"query": "wall stone"}})");
  const v1::ExtractFeaturesResponse table = ValueOrDie(broker().ExtractFeatures(request, 30s));
  ASSERT_EQ(table.rows_size(), 1);
  std::map<std::string, double> row;
  for (int i = 0; i < table.names_size(); ++i) row[table.names(i)] = table.rows(0).values(i);
  const std::map<std::string, double> expected = {
      {"title_match", 2.0 / 3}, {"exact_title", 0},    {"query_terms", 2},
      {"coverage", 1},          {"title.coverage", 1}, {"body.coverage", 0.5},
      {"title.length", 3},      {"body.length", 5},    {"summary.length", 0}};
  EXPECT_THAT(row, testing::IsSupersetOf(expected));
  EXPECT_THAT(std::vector(table.names().begin(), table.names().begin() + 3),
              ElementsAre("score", "boost", "bm25f"));
}

TEST_F(SmallExplainTest, RejectsInvalidRequests) {
  EXPECT_THAT(Explain("c", R"({"query": "moss"})"), FailsWith(StatusCode::kNotFound, "id 'c'"));
  EXPECT_THAT(Explain("", R"({"query": "moss"})"), FailsWith(StatusCode::kInvalidArgument, "id"));

  v1::GatherEvidenceRequest gather;
  for (int i = 0; i <= kMaxHits; ++i) gather.add_ids("a");
  EXPECT_THAT(broker().GatherEvidence(gather, 30s),
              FailsWith(StatusCode::kInvalidArgument, "at most 10000"));

  auto search = FromJson<v1::SearchRequest>(R"({"explain": true, "pageSize": 10000})");
  for (int i = 0; i < 13; ++i) search.mutable_query()->append("moss ");
  EXPECT_THAT(TrySearch(broker(), search), FailsWith(StatusCode::kInvalidArgument, "fewer"));
}

TEST_F(SmallExplainTest, DocumentOnUnreachableShardIsUnavailable) {
  Upsert(broker(), RandomText(1).Documents(40, 40));
  cluster_.shard(1).Stop();
  std::set<StatusCode> codes;
  for (const auto& [id, json] : RandomText(1).Documents(40, 40))
    codes.insert(Explain(id, R"({"query": "w0", "allowPartial": true})").status().code());
  EXPECT_THAT(codes, ElementsAre(StatusCode::kOk, StatusCode::kUnavailable));
}

}  // namespace
}  // namespace fieldstone::broker
