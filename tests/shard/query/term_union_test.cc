#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "fieldstone/v1/collection.pb.h"
#include "gtest/gtest.h"
#include "shard/query/term_union.h"
#include "tests/shard/fixtures/data_generator.h"
#include "tests/shard/fixtures/test_shard.h"
#include "tests/support/from_json.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_directory.h"

namespace fieldstone::shard {
namespace {

// Eight fields of hundreds of words make a row of sums wider than one machine word.
TEST(TermUnionTest, APrefixCountsAllWordsOfTheTermsOfItsCompletions) {
  fieldstone::v1::Schema proto;
  for (int f = 0; f < kMaxTextFields; ++f) proto.add_text_fields()->set_name(absl::StrCat("f", f));
  const Schema schema = ValueOrDie(Schema::FromProto(proto));
  const TempDirectory directory;
  TestShard shard(directory.path(), TestShard::GetManualOptions(), Resources::kDefaultMemoryBytes,
                  schema);

  // "run" has the term of "running", but does not complete "runn": it counts only beside that.
  const std::vector<std::string> words = {"running", "runner", "runny", "run", "stone"};
  DataGenerator generator(1);
  std::map<uint32_t, Row> expected;
  std::vector<std::pair<std::string, std::string>> documents;
  for (uint32_t number = 0; number < 300; ++number) {
    const uint32_t first_word = generator.NextBelow(words.size());
    std::vector<Row> counts(words.size());
    std::string json = "{";
    for (int f = 0; f < kMaxTextFields; ++f) {
      absl::StrAppend(&json, f > 0 ? "," : "", "\"f", f, "\": \"");
      for (uint32_t left = generator.NextBelow(number % 20 == 0 ? 900 : 3); left > 0; --left) {
        const uint32_t word = first_word + generator.NextBelow(words.size() - first_word);
        absl::StrAppend(&json, words[word], " ");
        ++counts[word][f];
      }
      json += '"';
    }
    documents.emplace_back(absl::StrCat(1000 + number), json + "}");
    Row sum{};
    for (int f = 0; f < kMaxTextFields; ++f)
      sum[f] = counts[0][f] + counts[1][f] + counts[2][f] + (counts[0] != Row{} ? counts[3][f] : 0);
    if (sum != Row{}) expected[number] = sum;
  }
  shard.Write(documents);
  shard.Refresh();

  const auto snapshot = shard.Acquire();
  const SearchPlan plan = MakePlan(
      FromJson<fieldstone::v1::SearchRequest>(R"({"query": "runn", "prefix": true})"), schema);
  ASSERT_EQ(plan.query.unions.size(), 1);
  PageLease lease(snapshot->resources().page_cache());
  const auto materialize = [&](uint64_t budget) {
    return MaterializeUnion(*snapshot->segments()[0].segment, schema, plan.query,
                            plan.query.unions[0], budget, snapshot->resources().derived_cache(),
                            lease);
  };
  EXPECT_FALSE(materialize(100).has_value());
  const MaterializedUnion materialized = materialize(UINT64_MAX).value_or(MaterializedUnion());
  ASSERT_GT(materialized.record.layout.row_bytes(), sizeof(uint64_t));
  std::map<uint32_t, Row> actual;
  materialized.record.list.ForEach([&](uint32_t document, uint8_t /*impact*/) {
    Row counts{};
    materialized.record.ReadCounts(actual.size(), counts);
    actual[document] = counts;
  });
  EXPECT_EQ(actual, expected);
  EXPECT_TRUE(materialize(0).has_value()) << "it is cached";
}

}  // namespace
}  // namespace fieldstone::shard
