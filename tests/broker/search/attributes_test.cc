// Compares filters, facets, sorting, boosts and pagination with a reference model that is applied
// to all hits of the plain search.

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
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
using ::testing::IsEmpty;

constexpr char kAttributesCollection[] =
    R"({"collection": {"name": "default", "schema": {"attributes": [
    {"name": "n", "type": 2}, {"name": "tags", "type": 1}, {"name": "flag", "type": 3}, {"name": "at", "type": 4}]}}})";

struct AttributeValues {
  std::optional<int> n;
  std::set<std::string> tags;
  std::optional<bool> flag;
  int at = 0;
};

struct ExpectedHit {
  std::string id;
  double score = 0;
  bool exact_title = false;
};

std::vector<std::string> FormatExpectedHits(const std::vector<ExpectedHit>& hits) {
  v1::SearchResponse response;
  for (const ExpectedHit& expected : hits) {
    v1::Hit& hit = *response.add_hits();
    hit.set_id(expected.id);
    hit.set_score(expected.score);
    hit.set_exact_title(expected.exact_title);
  }
  return FormatHits(response);
}

class AttributesTest : public testing::TestWithParam<Transport> {
 protected:
  AttributesTest() {
    EXPECT_OK(
        broker().CreateCollection(FromJson<v1::CreateCollectionRequest>(kAttributesCollection)));
    for (int batch = 0; batch < 4; ++batch) {
      WriteRandomChanges(600);
      if (batch == 1) ValueOrDie(broker().CompactCollection({}));
    }
  }

  Broker& broker() { return cluster_.broker(); }

  void WriteRandomChanges(int count) {
    Corpus corpus = text_.Documents(count, 1800);
    for (auto& [id, json] : corpus) {
      AttributeValues& values = documents_[id] = {.at = 1'700'000'000 + text_.NextInt(100'000)};
      json.pop_back();
      absl::StrAppend(&json, R"(,"at":)", values.at);
      if (text_.NextInt(8) != 0)
        absl::StrAppend(&json, R"(,"N":)", values.n.emplace(text_.NextInt(700) - 100));
      if (text_.NextInt(3) != 0)
        absl::StrAppend(&json, R"(,"flag":)",
                        values.flag.emplace(text_.NextInt(2) == 0) ? "true" : "false");
      json += R"(,"tags":[null)";
      for (int i = text_.NextInt(4); i > 0; --i)
        absl::StrAppend(&json, ",\"", *values.tags.insert(MakeRandomTag()).first, "\"");
      json += "]}";
    }
    Upsert(broker(), corpus);
    std::vector<std::string> deleted;
    for (int i = 0; i < count / 10; ++i)
      documents_.erase(deleted.emplace_back(absl::StrCat("doc", text_.NextInt(1800))));
    Delete(broker(), deleted);
  }

  std::string MakeRandomTag() {
    return std::string(1 + text_.NextInt(3), static_cast<char>('a' + text_.NextInt(4)));
  }

  using Predicate = std::function<bool(const AttributeValues&)>;
  std::pair<std::string, Predicate> MakeRandomFilter(int depth = 0) {
    const int n = text_.NextInt(700) - 100;
    const std::string tag = MakeRandomTag();
    switch (text_.NextInt(depth < 2 ? 11 : 8)) {
      case 0:
        return {absl::StrCat("n < ", n), [n](const AttributeValues& v) { return v.n && *v.n < n; }};
      case 1:
        return {absl::StrCat("n>=", n), [n](const AttributeValues& v) { return v.n && *v.n >= n; }};
      case 2:
        return {absl::StrCat("n in (", n, ", 7)"),
                [n](const AttributeValues& v) { return v.n == n || v.n == 7; }};
      case 3:
        return {"tags = " + tag, [tag](const AttributeValues& v) { return v.tags.contains(tag); }};
      case 4:
        return {"tags != '" + tag + "'",
                [tag](const AttributeValues& v) { return !v.tags.contains(tag); }};
      case 5:
        return {"tags > " + tag, [tag](const AttributeValues& v) {
                  return v.tags.upper_bound(tag) != v.tags.end();
                }};
      case 6:
        return {"flag EXISTS", [](const AttributeValues& v) { return v.flag.has_value(); }};
      case 7:
        return {"at <= 2023-11-15T12:00:00+02:00",
                [](const AttributeValues& v) { return v.at <= 1'700'042'400; }};
      default:
        break;
    }
    const auto [a, first] = MakeRandomFilter(depth + 1);
    const auto [b, second] = MakeRandomFilter(depth + 1);
    if (text_.NextInt(2) == 0)
      return {"(" + a + " OR " + b + ")",
              [first, second](const AttributeValues& v) { return first(v) || second(v); }};
    return {"(" + a + " AND NOT " + b + ")",
            [first, second](const AttributeValues& v) { return first(v) && !second(v); }};
  }

  // Returns a request with random options, and all its expected hits in order.
  std::pair<v1::SearchRequest, std::vector<ExpectedHit>> MakeRandomSearch() {
    v1::SearchRequest request = text_.Query();
    request.clear_view();
    std::vector<ExpectedHit> hits;
    if (text_.NextInt(6) == 0) {
      request.set_query("");
      request.set_match_all_if_empty(true);
      for (const auto& [id, values] : documents_) hits.push_back({id});
    } else {
      v1::SearchRequest all = request;
      all.set_page_size(10'000);
      const v1::SearchResponse response = ValueOrDie(TrySearch(broker(), all));
      for (const v1::Hit& hit : response.hits())
        hits.push_back({hit.id(), hit.score(), hit.exact_title()});
    }
    if (text_.NextInt(3) != 0) {
      const auto [filter, passes] = MakeRandomFilter();
      request.mutable_filter()->set_text(filter);
      std::erase_if(hits, [&, &passes = passes](const ExpectedHit& hit) {
        return !passes(documents_.at(hit.id));
      });
    }
    if (text_.NextInt(3) == 0) AddRandomBoost(request, hits);
    std::ranges::sort(hits, {}, [](const ExpectedHit& hit) {
      return std::tuple(!hit.exact_title, -hit.score, hit.id);
    });
    if (text_.NextInt(2) == 0) AddRandomSort(request, hits);
    return {request, hits};
  }

  void AddRandomBoost(v1::SearchRequest& request, std::vector<ExpectedHit>& hits) {
    const bool by_time = text_.NextInt(2) == 0;
    const double weight = text_.NextInt(2) == 0 ? 0.3 : 20;
    *request.mutable_boost() =
        FromJson<v1::Boost>(by_time ? R"({"attribute": "at", "half": 50, "origin": "1700050000"})"
                                    : R"({"attribute": "n", "half": 50})");
    request.mutable_boost()->set_weight(weight);
    for (ExpectedHit& hit : hits) {
      const AttributeValues& values = documents_.at(hit.id);
      const double n = std::max(values.n.value_or(0), 0);
      hit.score +=
          weight * (by_time ? 50 / (50.0 + std::abs(values.at - 1'700'050'000)) : n / (n + 50));
    }
  }

  // Stable sorts, from the last key to the first.
  void AddRandomSort(v1::SearchRequest& request, std::vector<ExpectedHit>& hits) {
    for (int keys = 1 + text_.NextInt(2); keys > 0; --keys) {
      const std::string name = std::array{"n", "tags", "flag"}[text_.NextInt(3)];
      const bool descending = text_.NextInt(2) == 0;
      v1::SortKey& key = *request.add_sort();
      key.set_attribute(name);
      key.set_descending(descending);
      const auto value = [&](const ExpectedHit& hit) -> std::string {
        const AttributeValues& values = documents_.at(hit.id);
        if (name == "n") return values.n ? absl::StrCat(*values.n + 2000) : "";
        if (name == "flag") return values.flag ? absl::StrCat(*values.flag ? 1 : 0) : "";
        if (values.tags.empty()) return "";
        return descending ? *values.tags.rbegin() : *values.tags.begin();
      };
      std::ranges::stable_sort(
          hits,
          [&](const std::string& a, const std::string& b) {
            if (a.empty() || b.empty()) return !a.empty();
            return descending ? a > b : a < b;
          },
          value);
    }
    std::reverse(request.mutable_sort()->begin(), request.mutable_sort()->end());
  }

  RandomText text_{static_cast<uint32_t>(GetParam()) + 1};
  TestCluster cluster_{3, GetParam()};
  std::map<std::string, AttributeValues> documents_;
};

INSTANTIATE_TEST_SUITE_P(, AttributesTest,
                         testing::Values(Transport::kInProcess, Transport::kRemote));

TEST_P(AttributesTest, HitsAndCountsMatchReferenceModel) {
  size_t matches = 0;
  for (int i = 0; i < 250; ++i) {
    auto [request, hits] = MakeRandomSearch();
    const bool counts = text_.NextInt(2) == 0;
    if (counts) {
      request.MergeFrom(FromJson<v1::SearchRequest>(R"({"countHits": true, "facets": [
          {"attribute": "tags", "limit": 3}, {"attribute": "n", "boundaries": ["0", "300"]}]})"));
    }
    SCOPED_TRACE(request.DebugString());
    const v1::SearchResponse response = ValueOrDie(TrySearch(broker(), request));
    matches += hits.size();
    if (counts) {
      ASSERT_EQ(response.total_hits(), hits.size());
      std::map<std::string, int> tags;
      std::array<int, 3> ranges{};
      for (const ExpectedHit& hit : hits) {
        const AttributeValues& values = documents_.at(hit.id);
        for (const std::string& tag : values.tags) ++tags[tag];
        if (values.n) ++ranges[(*values.n >= 0 ? 1 : 0) + (*values.n >= 300 ? 1 : 0)];
      }
      std::vector<std::pair<std::string, int>> most_frequent(tags.begin(), tags.end());
      std::ranges::stable_sort(most_frequent, std::greater(),
                               [](const auto& tag) { return tag.second; });
      most_frequent.resize(std::min<size_t>(most_frequent.size(), 3));
      std::vector<std::pair<std::string, int>> listed;
      for (const v1::FacetBucket& bucket : response.facets(0).buckets())
        listed.emplace_back(bucket.value(), bucket.count());
      ASSERT_EQ(listed, most_frequent);
      for (int range = 0; range < 3; ++range)
        ASSERT_EQ(response.facets(1).buckets(range).count(), ranges[range]);
    }
    hits.resize(std::min<size_t>(hits.size(), request.page_size() == 0 ? 10 : request.page_size()));
    ASSERT_EQ(FormatHits(response), FormatExpectedHits(hits));
  }
  EXPECT_GT(matches, 20'000U);
  EXPECT_THAT(ValueOrDie(broker().CheckCollection({})).problems(), IsEmpty());
}

TEST_P(AttributesTest, PagesReturnEveryHitOnceOnAnyBrokerUnderWrites) {
  const std::unique_ptr<Broker> other = MakeRemoteBroker(cluster_.addresses());
  int pages = 0;
  for (int i = 0; i < 30; ++i) {
    auto [request, hits] = MakeRandomSearch();
    SCOPED_TRACE(request.DebugString());
    request.set_paginate(true);
    std::vector<std::string> paged_hits;
    do {
      request.set_page_size(1 + text_.NextInt(static_cast<int>(hits.size()) / 3 + 1));
      const v1::SearchResponse page =
          ValueOrDie(TrySearch(++pages % 2 == 0 ? broker() : *other, request));
      ASSERT_TRUE(hits.empty() || page.hits_size() > 0);
      std::ranges::copy(FormatHits(page), std::back_inserter(paged_hits));
      request.set_page_token(page.next_page_token());
      if (pages % 4 == 0) WriteRandomChanges(20);
      if (pages % 25 == 0) ValueOrDie(broker().CompactCollection({}));
    } while (!request.page_token().empty());
    ASSERT_EQ(paged_hits, FormatExpectedHits(hits));
  }
  EXPECT_GT(pages, 80);
}

TEST_P(AttributesTest, RejectsExpiredOrMismatchedPageToken) {
  v1::SearchRequest request =
      FromJson<v1::SearchRequest>(R"({"query": "w0", "paginate": true, "allowPartial": true})");
  const auto renew = [&] {
    request.clear_page_token();
    request.set_page_token(ValueOrDie(TrySearch(broker(), request)).next_page_token());
    ASSERT_OK(TrySearch(broker(), request));
  };
  const auto expired = FailsWith(StatusCode::kFailedPrecondition, "PAGE_TOKEN_EXPIRED");
  renew();
  v1::SearchRequest timed = request;
  timed.set_timings(true);
  EXPECT_EQ(FormatHits(broker(), timed), FormatHits(broker(), request));
  v1::SearchRequest misused = request;
  misused.set_query("w1");
  EXPECT_THAT(TrySearch(broker(), misused), FailsWith(StatusCode::kInvalidArgument, "page_token"));
  misused = request;
  misused.mutable_page_token()->resize(20);
  EXPECT_THAT(TrySearch(broker(), misused), FailsWith(StatusCode::kInvalidArgument, "page_token"));
  cluster_.Restart();
  EXPECT_THAT(TrySearch(broker(), request), expired);
  renew();
  ASSERT_OK(broker().UpdateCollection(
      FromJson<v1::UpdateCollectionRequest>(R"({"servingProfileName": "site"})")));
  EXPECT_THAT(TrySearch(broker(), request), expired);
  renew();
  ASSERT_OK(Reindex(broker(), {}));
  EXPECT_THAT(TrySearch(broker(), request), expired);
}

TEST_P(AttributesTest, DeleteByFilterRemovesExactlyTheMatches) {
  for (int i = 0; i < 3; ++i) {
    const auto [filter, passes] = MakeRandomFilter();
    v1::DeleteByFilterRequest request;
    request.mutable_filter()->set_text("flag = true AND " + filter);
    const size_t deleted = std::erase_if(documents_, [&passes = passes](const auto& document) {
      return document.second.flag == true && passes(document.second);
    });
    EXPECT_EQ(ValueOrDie(broker().DeleteByFilter(request)).deleted(), deleted);
    EXPECT_EQ(ValueOrDie(broker().GetStatus({})).documents(), documents_.size());
  }
  for (const auto& [id, json] : Dump(broker())) EXPECT_TRUE(documents_.contains(id));
  EXPECT_THAT(
      broker().DeleteByFilter(FromJson<v1::DeleteByFilterRequest>(R"({"filter": {"allOf": {}}})")),
      FailsWith(StatusCode::kInvalidArgument, "empty list"));
  EXPECT_THAT(broker().DeleteByFilter({}), FailsWith(StatusCode::kInvalidArgument, "empty"));
}

TEST_P(AttributesTest, InvalidRequestErrorNamesTheCause) {
  for (const auto& [json, text] : std::vector<std::pair<std::string, std::string>>{
           {R"({"filter": {"text": "colour = red"}})", "'colour' is not an attribute"},
           {R"({"filter": {"text": "n = 1,5"}})", "at ',5'"},
           {R"({"filter": {"text": "at > 03/04/2024"}})", "2024-05-31"},
           {R"({"filter": {"comparison": {"attribute": "n", "op": 2}}})", "one value"},
           {R"({"sort": [{"attribute": "title"}]})", "'title' is not an attribute"},
           {R"({"boost": {"attribute": "tags", "half": 1}})", "neither"},
           {R"({"boost": {"attribute": "n"}})", "half"},
           {R"({"facets": [{"attribute": "n", "boundaries": ["2", "1"]}]})", "strictly increasing"},
           {R"({"snippets": [{"field": "n"}]})", "not a text field"}}) {
    EXPECT_THAT(TrySearch(broker(), FromJson<v1::SearchRequest>(json)),
                FailsWith(StatusCode::kInvalidArgument, text));
  }
  const auto response =
      ValueOrDie(broker().UpsertDocuments(MakeUpsertRequest({{"x", R"({"n": "many"})"}})));
  EXPECT_THAT(response.results(0).error().message(), testing::HasSubstr("'n' cannot be 'many'"));
}

}  // namespace
}  // namespace fieldstone::broker
