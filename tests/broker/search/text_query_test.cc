// Text query features through a broker: synonyms, type-ahead, spelling suggestions, structured
// clauses and snippets.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/broker/fixtures/test_cluster.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::broker {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

class TextQueryTest : public testing::TestWithParam<Transport> {
 protected:
  Broker& broker() { return cluster_.broker(); }

  void IndexBodies(const std::map<std::string, std::string>& bodies) {
    Corpus corpus;
    for (const auto& [id, body] : bodies) corpus[id] = R"({"body": ")" + body + "\"}";
    Upsert(broker(), corpus);
  }
  v1::SearchResponse Search(const std::string& json) {
    return ValueOrDie(TrySearch(broker(), FromJson<v1::SearchRequest>(json)));
  }
  std::vector<std::string> SearchIds(const std::string& json) {
    const v1::SearchResponse response = Search(json);
    std::vector<std::string> ids;
    for (const v1::Hit& hit : response.hits()) ids.push_back(hit.id());
    return ids;
  }
  std::vector<std::string> SearchPrefix(const std::string& text) {
    return SearchIds(R"({"prefix": true, "query": ")" + text + "\"}");
  }
  std::string GetSuggestion(const std::string& text) {
    return Search(R"({"suggest": true, "query": ")" + text + "\"}").did_you_mean();
  }
  void SetSynonyms(const std::string& groups) {
    ASSERT_OK(broker().UpdateCollection(
        FromJson<v1::UpdateCollectionRequest>(R"({"synonyms": {"groups": [)" + groups + "]}}")));
  }

  TestCluster cluster_{3, GetParam()};
};

INSTANTIATE_TEST_SUITE_P(, TextQueryTest,
                         testing::Values(Transport::kInProcess, Transport::kRemote));

TEST_P(TextQueryTest, SynonymsAddTheirCountsAndTakeTheLargestDf) {
  IndexBodies({{"both", "cars auto"},
               {"car", "car red"},
               {"car2", "car old"},
               {"auto", "auto red"},
               {"none", "bus red"}});
  SetSynonyms(R"({"words": ["Car", "autos"]})");
  const v1::SearchResponse response = Search(R"({"query": "auto"})");
  ASSERT_EQ(response.hits_size(), 4);
  const double idf = std::log(1 + (5 - 3 + 0.5) / (3 + 0.5));
  EXPECT_EQ(response.hits(0).id(), "both");
  EXPECT_DOUBLE_EQ(response.hits(0).score(), idf * 2 / (2 + 2));
  EXPECT_DOUBLE_EQ(response.hits(3).score(), idf * 1 / (2 + 1));
  EXPECT_THAT(SearchIds(R"({"query": "+auto +red"})"), UnorderedElementsAre("car", "auto"));
  EXPECT_THAT(SearchIds(R"({"query": "\"auto\""})"), UnorderedElementsAre("both", "auto"));
  EXPECT_THAT(SearchIds(R"({"query": "red -auto"})"), ElementsAre("none"));
  EXPECT_THAT(SearchIds(R"({"query": "\"auto red\""})"), ElementsAre("auto"));
  EXPECT_THAT(ValueOrDie(broker().Analyze(FromJson<v1::AnalyzeRequest>(R"({"text": "Cars"})")))
                  .words(0)
                  .synonyms(),
              ElementsAre("auto"));
  EXPECT_THAT(broker().UpdateCollection(FromJson<v1::UpdateCollectionRequest>(
                  R"({"synonyms": {"groups": [{"words": ["ny", "new york"]}]}})")),
              FailsWith(StatusCode::kInvalidArgument, "'new york' is 2 words"));
  SetSynonyms("");
  EXPECT_THAT(SearchIds(R"({"query": "auto"})"), UnorderedElementsAre("both", "auto"));
}

TEST_P(TextQueryTest, EveryPrefixOfAWordMatchesIt) {
  const std::vector<std::string> words = {"generation", "dying",     "happiness", "theory",
                                          "running",    "Éléphants", "ponies"};
  IndexBodies({{"generation", "generation"},
               {"dying", "dying"},
               {"happiness", "happiness"},
               {"theory", "theory"},
               {"running", "running"},
               {"Éléphants", "Éléphants"},
               {"ponies", "ponies"},
               {"generate", "generate"}});
  for (const std::string& word : words) {
    for (size_t size = 1; size <= word.size(); ++size) {
      if (size < word.size() && (word[size] & 0xC0) == 0x80) continue;
      EXPECT_THAT(SearchPrefix(word.substr(0, size)), testing::Contains(word))
          << word.substr(0, size);
    }
  }
  EXPECT_THAT(SearchPrefix("generatio"), ElementsAre("generation"));
  EXPECT_THAT(SearchPrefix("generations"), UnorderedElementsAre("generation", "generate"));
  EXPECT_THAT(SearchPrefix("elep"), ElementsAre("Éléphants"));
  EXPECT_THAT(SearchPrefix("generatio "), IsEmpty());
  EXPECT_THAT(SearchPrefix("+body:theo"), ElementsAre("theory"));
  EXPECT_THAT(SearchPrefix("theory -theo"), ElementsAre("theory"));
}

TEST_P(TextQueryTest, EveryKeystrokeOfATitleFindsItWithAllWordsRequired) {
  ASSERT_OK(broker().CreateCollection(FromJson<v1::CreateCollectionRequest>(
      R"({"collection": {"name": "default", "schema": {"language": "fr"}}})")));
  IndexBodies({{"a", "l'avion aujourd'hui c++ 4.11.2 bottes pour dames"}, {"b", "한국어"}});
  const auto found = [&](const std::string& text) {
    return SearchIds(R"({"prefix": true, "allWords": true, "query": ")" + text + "\"}");
  };
  for (const char* text : {"l'", "l'av", "avi", "aujourd'", "c+", "4.", "4.11.", "bottes pour",
                           "bottes de", "bottes pour d"}) {
    EXPECT_THAT(found(text), ElementsAre("a")) << text;
  }
  for (const char* text : {"ㅎ", "하", "한", "한ㄱ", "한구", "한국ㅇ"})
    EXPECT_THAT(found(text), ElementsAre("b")) << text;
}

TEST_P(TextQueryTest, ExactWordRanksAboveItsCompletions) {
  Upsert(broker(), {{"who", R"({"title": "The Who"})"},
                    {"whole", R"({"title": "Whole"})"},
                    {"z", R"({"title": "Car"})"},
                    {"carpet", R"({"title": "Carpet"})"}});
  EXPECT_THAT(SearchPrefix("the who"), ElementsAre("who", "whole"));
  EXPECT_THAT(SearchPrefix("car"), ElementsAre("z", "carpet"));
}

TEST_P(TextQueryTest, KeysOmitLargeValuesFromTheResponse) {
  for (int i = 0; i < 5; ++i) {
    Upsert(broker(), {{absl::StrCat(i),
                       R"({"title": "big", "blob": ")" + std::string(14 << 20, 'x') + "\"}"}});
  }
  EXPECT_EQ(Search(R"({"query": "big", "keys": ["title"], "view": 2})").hits(4).document().json(),
            R"({"title": "big"})");
}

TEST_P(TextQueryTest, TyposAreCorrectedToLiveWordsOnly) {
  IndexBodies({{"1", "search engines"},
               {"2", "search starch"},
               {"3", "secret generation 2024"},
               {"4", "Übermäßig москва"}});
  EXPECT_EQ(GetSuggestion("the serach +engnies"), "the search +engines");
  EXPECT_EQ(GetSuggestion("generatoin -secrt"), "generation -secrt");
  EXPECT_EQ(GetSuggestion("sdarch"), "search");
  EXPECT_EQ(GetSuggestion("é масква"), "é москва");
  EXPECT_EQ(GetSuggestion("search engine 2025 zzzzzz"), "");
  EXPECT_EQ(GetSuggestion("ubermasig"), "übermäßig");
  EXPECT_EQ(GetSuggestion("secrat"), "secret");
  IndexBodies({{"3", "secrets"}});
  EXPECT_EQ(GetSuggestion("secrat"), "secrets");
  Delete(broker(), {"3"});
  EXPECT_EQ(GetSuggestion("secrat"), "");
}

TEST_P(TextQueryTest, UnionsAndSuggestionsDependOnNeitherShardsNorHistory) {
  RandomText text(1);
  const auto make_random_word = [&] {
    return absl::StrCat(std::array{"walk", "wal", "talk", "tall", "wait"}[text.NextInt(5)],
                        std::string(text.NextInt(2), static_cast<char>('a' + text.NextInt(20))),
                        std::array{"", "", "s", "ed", "ing", "ings", "ation"}[text.NextInt(7)]);
  };
  Corpus live;
  for (int batch = 0; batch < 6; ++batch) {
    Corpus corpus;
    for (int i = 0; i < 1500; ++i) {
      corpus[absl::StrCat(text.NextInt(3000))] =
          absl::StrCat(R"({"title":")", make_random_word(), R"(","body":")", make_random_word(),
                       " ", make_random_word(), " ", text.Words(0, 9), "\"}");
    }
    Upsert(broker(), corpus);
    for (const auto& [id, json] : corpus) live[id] = json;
    if (batch == 3) ValueOrDie(broker().CompactCollection({}));
  }
  TestCluster fresh(1, Transport::kInProcess);
  Upsert(fresh.broker(), live);
  const auto synonyms = FromJson<v1::UpdateCollectionRequest>(
      R"({"synonyms": {"groups": [{"words": ["walk", "talk", "w1"]}, {"words": ["w1", "w2"]}]}})");
  for (Broker* target : {&broker(), &fresh.broker()}) ASSERT_OK(target->UpdateCollection(synonyms));
  for (int i = 0; i < 200; ++i) {
    v1::SearchRequest request = text.Query();
    const std::string word = make_random_word();
    const std::string start = word.substr(0, 1 + text.NextInt(std::ssize(word)));
    request.set_query(absl::StrCat(
        text.NextInt(2) == 0 ? request.query() : make_random_word() + "x", " ", start));
    request.set_prefix(true);
    request.set_suggest(true);
    request.set_count_hits(true);
    request.clear_view();
    request.set_page_size(10);
    const v1::SearchResponse actual = ValueOrDie(TrySearch(broker(), request));
    // With all hits asked for, nothing is pruned.
    request.set_page_size(10'000);
    v1::SearchResponse expected = ValueOrDie(TrySearch(fresh.broker(), request));
    ASSERT_EQ(actual.total_hits(), expected.hits_size()) << request.DebugString();
    const int shown = std::min(10, expected.hits_size());
    expected.mutable_hits()->DeleteSubrange(shown, expected.hits_size() - shown);
    ASSERT_EQ(FormatHits(actual), FormatHits(expected)) << request.DebugString();
    ASSERT_EQ(actual.did_you_mean(), expected.did_you_mean());
  }
  EXPECT_THAT(ValueOrDie(broker().CheckCollection({})).problems(), IsEmpty());
}

TEST_P(TextQueryTest, WordsCountAcrossFields) {
  Upsert(broker(), {{"3", R"({"title": "red", "summary": "green", "body": "blue"})"},
                    {"2", R"({"title": "red red", "body": "red blue"})"},
                    {"1", R"({"body": "green"})"}});
  EXPECT_THAT(SearchIds(R"({"query": "the red green blue", "allWords": true})"), ElementsAre("3"));
  EXPECT_THAT(SearchIds(R"({"query": "red green blue", "minimumMatch": 2})"),
              UnorderedElementsAre("2", "3"));
  EXPECT_THAT(SearchIds(R"({"query": "red red green", "minimumMatch": 2})"), ElementsAre("3"));
  EXPECT_THAT(SearchIds(R"({"query": "red green blue", "minimumMatch": 9})"), ElementsAre("3"));
  EXPECT_THAT(SearchIds(R"({"query": "-blue", "matchAllIfEmpty": true})"), ElementsAre("1"));
  EXPECT_THAT(SearchIds(R"({"query": "-\"red blue\"", "matchAllIfEmpty": true})"),
              ElementsAre("1", "3"));
}

TEST_P(TextQueryTest, MinimumMatchIsExactForEveryCount) {
  RandomText text(2);
  Upsert(broker(), text.Documents(800, 800));
  std::map<std::string, int> matched_word_counts;
  std::string query;
  for (const int word : {0, 1, 2, 4, 5, 6, 7}) {
    absl::StrAppend(&query, " w", word);
    for (const std::string& id :
         SearchIds(absl::StrCat(R"({"pageSize": 999, "query": "w)", word, "\"}")))
      ++matched_word_counts[id];
  }
  for (int minimum_match = 1; minimum_match <= 7; ++minimum_match) {
    std::vector<std::string> expected =
        SearchIds(absl::StrCat(R"({"pageSize": 999, "query": ")", query, "\"}"));
    std::erase_if(expected,
                  [&](const std::string& id) { return matched_word_counts[id] < minimum_match; });
    EXPECT_EQ(SearchIds(absl::StrCat(R"({"pageSize": 999, "minimumMatch": )", minimum_match,
                                     R"(, "query": ")", query, "\"}")),
              expected);
  }
}

TEST_P(TextQueryTest, ClausesEqualOperatorsAndAreNotParsed) {
  Upsert(broker(), RandomText(3).Documents(500, 500));
  const auto clauses = Search(
      R"({"clauses": [{"text": "-w0 \"w4\""}, {"text": "w1 w2", "presence": 2}, {"text": "w5", "field": "Title"},
      {"text": "w1 w0", "phrase": true}, {"text": "w6 w7", "presence": 3}, {"text": "w0 w0", "presence": 3, "phrase": true}]})");
  EXPECT_EQ(FormatHits(clauses),
            FormatHits(broker(),
                       MakeSearchRequest(R"(w0 w4 +w1 +w2 title:w5 "w1 w0" -w6 -w7 -"w0 w0")")));
  EXPECT_GT(clauses.hits_size(), 0);
  EXPECT_THAT(
      TrySearch(broker(), FromJson<v1::SearchRequest>(R"({"clauses": [{"field": "titel"}]})")),
      FailsWith(StatusCode::kInvalidArgument, "'titel'"));
}

TEST_P(TextQueryTest, SnippetsPointIntoTheOriginalText) {
  Upsert(
      broker(),
      {{"a",
        R"({"title": "Autos", "headings": ["x", "😀 <b>Cafés</b> & generating"], "n": 1, "blob": "big"})"}});
  SetSynonyms(R"({"words": ["car", "auto"]})");
  const v1::Hit hit =
      Search(R"({"query": "car cafe generati", "prefix": true, "keys": ["N"], "view": 2,
      "snippets": [{"field": "headings", "html": true}, {"field": "title", "whole": true, "html": true}, {"field": "body"}]})")
          .hits(0);
  EXPECT_EQ(hit.document().json(), R"({"n": 1})");
  ASSERT_EQ(hit.snippets_size(), 2);
  const v1::Snippet& snippet = hit.snippets(0);
  EXPECT_EQ(snippet.value_index(), 1);
  EXPECT_EQ(snippet.html(),
            "😀 &lt;b&gt;<mark>Cafés</mark>&lt;/b&gt; &amp; <mark>generating</mark>");
  EXPECT_EQ(snippet.highlights(0).ShortDebugString(), "begin: 5 end: 10");
  EXPECT_EQ(hit.snippets(1).html(), "<mark>Autos</mark>");
  EXPECT_FALSE(
      Search(R"({"query": "cafe", "snippets": [{"field": "title"}]})").hits(0).has_document());
}

TEST_P(TextQueryTest, MultiSearchResultsAreIndependent) {
  RandomText text(4);
  Upsert(broker(), text.Documents(300, 300));
  v1::MultiSearchRequest request;
  for (int i = 0; i < 20; ++i) *request.add_searches() = text.Query();
  request.mutable_searches(9)->set_collection("absent");
  const v1::MultiSearchResponse response =
      ValueOrDie(broker().MultiSearch(request, std::chrono::seconds(30)));
  ASSERT_EQ(response.results_size(), 20);
  for (int i = 0; i < 20; ++i) {
    if (i != 9) {
      EXPECT_EQ(FormatHits(response.results(i).response()),
                FormatHits(broker(), request.searches(i)));
    }
  }
  EXPECT_EQ(response.results(9).error().code(), static_cast<int>(StatusCode::kNotFound));
}

}  // namespace
}  // namespace fieldstone::broker
