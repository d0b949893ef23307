// The semantics of filter comparisons: large integers, dates without a time, and null.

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

class ComparisonTest : public testing::TestWithParam<Transport> {
 protected:
  Broker& broker() { return cluster_.broker(); }

  static v1::Schema MakeSchema(const std::string& type) {
    return FromJson<v1::Schema>(
        absl::StrCat(R"({"attributes": [{"name": "v", "type": "ATTRIBUTE_TYPE_)", type, "\"}]}"));
  }

  // The documents "a", "b" and so on have these JSON values of the attribute "v".
  void IndexValues(const std::string& type, const std::vector<std::string>& values) {
    v1::CreateCollectionRequest create;
    create.mutable_collection()->set_name("default");
    *create.mutable_collection()->mutable_schema() = MakeSchema(type);
    ASSERT_OK(broker().CreateCollection(create));
    Corpus corpus;
    for (char id = 'a'; const std::string& value : values)
      corpus[std::string(1, id++)] = absl::StrCat(R"({"v": )", value, "}");
    Upsert(broker(), corpus);
  }

  absl::StatusOr<v1::SearchResponse> SearchAll(v1::SearchRequest request) {
    request.set_match_all_if_empty(true);
    return TrySearch(broker(), request);
  }

  // Returns the concatenated ids of all pages, or the error message.
  std::string GetIds(v1::SearchRequest request) {
    std::string ids;
    do {
      const absl::StatusOr<v1::SearchResponse> response = SearchAll(request);
      if (!response.ok()) return std::string(response.status().message());
      for (const v1::Hit& hit : response->hits()) ids += hit.id();
      request.set_page_token(response->next_page_token());
    } while (!request.page_token().empty());
    return ids;
  }

  std::string FilterIds(const std::string& filter) {
    v1::SearchRequest request;
    request.mutable_filter()->set_text(filter);
    return GetIds(request);
  }

  std::string CountFacet(const std::string& facet) {
    const v1::SearchResponse response =
        ValueOrDie(SearchAll(FromJson<v1::SearchRequest>(R"({"facets": [)" + facet + "]}")));
    return absl::StrJoin(response.facets(0).buckets(), " ",
                         [](std::string* out, const auto& bucket) {
                           absl::StrAppend(out, bucket.value(), "=", bucket.count());
                         });
  }

  double DeleteMatches(const std::string& filter) {
    v1::DeleteByFilterRequest request;
    request.mutable_filter()->set_text(filter);
    return ValueOrDie(broker().DeleteByFilter(request)).deleted();
  }

  void IndexLargeIntegers(const std::string& type) {
    IndexValues(type, {"9007199254740993", "9007199254740992", "\"9007199254740995\"",
                       "9223372036854775807", "[9223372036854775806, 7]", "-9223372036854775808"});
  }

  void ExpectExactIntegers() {
    EXPECT_EQ(FilterIds("v = 9007199254740993"), "a");
    EXPECT_EQ(FilterIds("v = 9007199254740992"), "b");
    EXPECT_EQ(FilterIds("v != 9007199254740992"), "acdef");
    EXPECT_EQ(FilterIds("v IN (9007199254740996, 9223372036854775806)"), "e");
    EXPECT_EQ(FilterIds("v > 9007199254740992 AND v <= 9007199254740995 AND v != 7"), "ac");
    EXPECT_EQ(FilterIds("v < -9223372036854775807 OR v >= 9223372036854775807"), "df");
    EXPECT_EQ(
        GetIds(FromJson<v1::SearchRequest>(
            R"({"filter": {"comparison": {"attribute": "v", "values": ["9007199254740993"]}}})")),
        "a");
    EXPECT_EQ(
        GetIds(FromJson<v1::SearchRequest>(
            R"({"sort": [{"attribute": "v", "descending": true}], "pageSize": 1, "paginate": true})")),
        "decabf");
    EXPECT_EQ(
        GetIds(FromJson<v1::SearchRequest>(
            R"({"boost": {"attribute": "v", "half": 1e18}, "filter": {"text": "v != 7"}, "pageSize": 1})")),
        "d");
    EXPECT_EQ(CountFacet(R"({"attribute": "v", "limit": 4})"),
              "-9223372036854775808=1 7=1 9007199254740992=1 9007199254740993=1");
    EXPECT_EQ(
        CountFacet(R"({"attribute": "v", "boundaries": ["9007199254740992", "9007199254740993"]})"),
        "=2 9007199254740992=1 9007199254740993=4");
    EXPECT_THAT(ValueOrDie(broker().CheckCollection({})).problems(), testing::IsEmpty());
  }

  TestCluster cluster_{2, GetParam()};
};

INSTANTIATE_TEST_SUITE_P(, ComparisonTest,
                         testing::Values(Transport::kInProcess, Transport::kRemote));

TEST_P(ComparisonTest, LargeIntegersAreExactAsNumberAndAfterReindexingToInteger) {
  IndexLargeIntegers("NUMBER");
  ExpectExactIntegers();
  EXPECT_EQ(DeleteMatches("v = 9007199254740996"), 0);
  v1::ReindexCollectionRequest reindex;
  *reindex.mutable_schema() = MakeSchema("INTEGER");
  ASSERT_OK(Reindex(broker(), reindex));
  ExpectExactIntegers();
  EXPECT_THAT(FilterIds("v = 1.5"), testing::HasSubstr("'v' cannot be '1.5': give an integer"));
  EXPECT_EQ(DeleteMatches("v = 9007199254740993"), 1);
  EXPECT_EQ(FilterIds("v EXISTS"), "bcdef");
}

TEST_P(ComparisonTest, FieldsCarryLargeIntegersAsStrings) {
  IndexLargeIntegers("INTEGER");
  const v1::Document stored =
      ValueOrDie(broker().GetDocument(FromJson<v1::GetDocumentRequest>(R"({"id": "e"})")))
          .document();
  const auto& values = stored.fields().fields().at("v").list_value();
  EXPECT_EQ(values.values(0).string_value(), "9223372036854775806");
  EXPECT_EQ(values.values(1).number_value(), 7);

  const auto written = ValueOrDie(broker().UpsertDocuments(FromJson<v1::UpsertDocumentsRequest>(R"({
      "waitUntilSearchable": true, "documents": [
          {"id": "x", "fields": {"v": [1, 9007199254740992]}},
          {"id": "y", "fields": {"v": "9007199254740997"}},
          {"id": "z", "fields": {"v": 9007199254740991}}]})")));
  EXPECT_THAT(written.results(0).error().message(), testing::HasSubstr("write it as a string"));
  EXPECT_EQ(FilterIds("v IN (1, 9007199254740997, 9007199254740991)"), "yz");
}

TEST_P(ComparisonTest, ADateMeansItsWholeDayMonthOrYear) {
  IndexValues("TIME", {R"("2023-12-31T23:59:59.999999Z")", R"("2024-02-28T23:59:59Z")",
                       R"("2024-02-29")", R"("2024-02-29T23:59:59.999999Z")", R"("2024-03-01")",
                       R"("2024-12-31T14:00:00Z")", R"("2025")", R"("1969-12-31T12:00:00Z")"});
  for (const std::string day :
       {"2024-02-29", "2024/02/29", "20240229", "'29 Feb 2024'", "'Feb 29, 2024'", "2024.02.29"}) {
    SCOPED_TRACE(day);
    EXPECT_EQ(FilterIds("v = " + day), "cd");
    EXPECT_EQ(FilterIds("v != " + day), "abefgh");
    EXPECT_EQ(FilterIds("v < " + day), "abh");
    EXPECT_EQ(FilterIds("v <= " + day), "abcdh");
    EXPECT_EQ(FilterIds("v > " + day), "efg");
    EXPECT_EQ(FilterIds("v >= " + day), "cdefg");
  }
  EXPECT_EQ(FilterIds("v = 2024-02"), "bcd");
  EXPECT_EQ(FilterIds("v > 'Feb 2024' AND v <= 2024-12"), "ef");
  EXPECT_EQ(FilterIds("v IN (2023, 2024-03, 1969-12-31)"), "aeh");
  EXPECT_EQ(FilterIds("v > 2024"), "g");
  EXPECT_EQ(FilterIds("v = 2024-02-29T00:00:00Z"), "c");
  EXPECT_EQ(GetIds(FromJson<v1::SearchRequest>(R"({"filter": {"comparison":
                {"attribute": "v", "op": "OPERATOR_LESS_OR_EQUAL", "values": ["2023"]}}})")),
            "ah");
  EXPECT_EQ(CountFacet(R"({"attribute": "v", "boundaries": ["2024", "2025"]})"),
            "=2 2024-01-01T00:00:00Z=5 2025-01-01T00:00:00Z=1");
  EXPECT_EQ(DeleteMatches("v > 2024-02-29"), 3);
}

TEST_P(ComparisonTest, AnUnquotedNullTestsForAMissingValue) {
  IndexValues("KEYWORD", {"null", R"("red")", R"("null")", "[]", R"("blue")"});
  EXPECT_EQ(FilterIds("v = null"), "ad");
  EXPECT_EQ(FilterIds("v != NULL"), "bce");
  EXPECT_EQ(FilterIds("v = 'null'"), "c");
  EXPECT_EQ(FilterIds("v IN (red, null) AND v != blue"), "abd");
  EXPECT_EQ(FilterIds("v NOT IN (null, red)"), "ce");
  EXPECT_THAT(FilterIds("v < null"), testing::HasSubstr("use = null or != null"));
  EXPECT_EQ(DeleteMatches("v != null"), 3);
}

TEST_P(ComparisonTest, LargeFilterIsPlannedOnAWorkerThread) {
  IndexValues("INTEGER", {"1", "5000", "2999"});
  std::string filter = "v IN (0";
  for (int i = 1; i < 3000; ++i) absl::StrAppend(&filter, ",", i);
  EXPECT_EQ(FilterIds(filter + ")"), "ac");
  EXPECT_THAT(FilterIds(filter + ",x)"), testing::HasSubstr("cannot be 'x'"));
}

}  // namespace
}  // namespace fieldstone::broker
