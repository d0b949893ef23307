// Each kind of long search stops when interrupted, and leaves no partial result in the cache.

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "fieldstone/shard/v1/plan.pb.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/shard/fixtures/test_shard.h"
#include "tests/support/from_json.h"
#include "tests/support/repeat.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_directory.h"

namespace fieldstone::shard {
namespace {

// Returns the hits and counts as text.
absl::StatusOr<std::vector<std::string>> RunSearch(const TestShard& shard, const SearchPlan& plan,
                                                   const ExecutionOptions& options) {
  ASSIGN_OR_RETURN(Searcher searcher, Searcher::Open(shard.Acquire(), plan));
  RETURN_IF_ERROR(searcher.Prepare(options).status());
  ASSIGN_OR_RETURN(const std::vector<Hit> hits,
                   searcher.Search(QueryWeights::From(searcher.statistics()), options));
  std::vector<std::string> result = FormatExactHits(hits);
  if (plan.options != nullptr) result.push_back(searcher.aggregations().ShortDebugString());
  return result;
}

void AddLargeDocuments(TestShard& shard) {
  std::string numbers = "0";
  for (int i = 1; i < 1000; ++i) absl::StrAppend(&numbers, ",", i);
  std::vector<std::pair<std::string, std::string>> documents;
  for (int i = 0; i < 100; ++i) {
    std::string words;
    for (int j = 0; j < 50; ++j) absl::StrAppend(&words, " word", 50 * i + j);
    documents.emplace_back(absl::StrCat(i),
                           absl::StrCat(R"({"body": ")", Repeat("stone wall ", 1000), words,
                                        R"(", "n": [)", numbers, ",", 1000 + i, "]}"));
  }
  shard.Write(documents);
  shard.Refresh();
}

TEST(InterruptTest, EveryLongLoopStopsAndCachesNoPartialResult) {
  const Schema schema = ValueOrDie(Schema::FromProto(FromJson<fieldstone::v1::Schema>(
      R"({"attributes": [{"name": "n", "type": "ATTRIBUTE_TYPE_NUMBER"}]})")));
  const TempDirectory directory;
  const TempDirectory reference_directory;
  TestShard shard(directory.path(), TestShard::GetManualOptions(), 64 << 20, schema);
  TestShard reference(reference_directory.path(), TestShard::GetManualOptions(), 64 << 20, schema);
  AddLargeDocuments(shard);
  AddLargeDocuments(reference);

  for (const char* request : {
           R"({"query": "\"stone wall stone\""})",
           R"({"query": "stone -\"wall wall\"", "countHits": true})",
           R"({"query": "wor", "prefix": true})",
           R"({"query": "stone", "filter": {"text": "n > 1090"}})",
           R"({"query": "stone", "facets": [{"attribute": "n", "boundaries": ["1050"]}]})",
           R"({"query": "stone", "sort": [{"attribute": "n", "descending": true}]})",
           R"({"query": "stone", "boost": {"attribute": "n", "half": 1000}})",
       }) {
    SCOPED_TRACE(request);
    const SearchPlan plan = MakePlan(FromJson<fieldstone::v1::SearchRequest>(request), schema);
    const ExecutionOptions expired{.interrupt = [] { return absl::DeadlineExceededError("late"); }};
    EXPECT_THAT(RunSearch(shard, plan, expired),
                FailsWith(absl::StatusCode::kDeadlineExceeded, "late"));
    const std::vector<std::string> expected = ValueOrDie(RunSearch(reference, plan, {}));
    ASSERT_GE(expected.size(), 9);
    EXPECT_EQ(ValueOrDie(RunSearch(shard, plan, {})), expected);
  }

  int poll_count = 0;
  const ExecutionOptions counted{.interrupt = [&poll_count] {
    ++poll_count;
    return absl::OkStatus();
  }};
  EXPECT_OK(RunSearch(
      shard, MakePlan(FromJson<fieldstone::v1::SearchRequest>(R"({"query": "stone"})"), schema),
      counted));
  EXPECT_EQ(poll_count, 0) << "a plain search must not read the clock";
}

}  // namespace
}  // namespace fieldstone::shard
