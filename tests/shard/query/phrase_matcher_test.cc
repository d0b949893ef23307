// Phrases that repeat their words, against a substring search and on very long fields.

#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/work_meter.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/shard/fixtures/test_shard.h"
#include "tests/support/repeat.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_directory.h"

namespace fieldstone::shard {
namespace {

SearchPlan PlanPhrase(const std::string& phrase) {
  fieldstone::v1::SearchRequest request;
  request.set_query(absl::StrCat("\"", phrase, "\""));
  request.set_page_size(1000);
  return MakePlan(request);
}

TEST(PhraseMatcherTest, RepetitivePhrasesMatchAsSubstringsDo) {
  std::mt19937 random(1);
  const auto generate_text = [&random](size_t word_count) {
    std::string text = " ";
    for (size_t i = 0; i < word_count; ++i)
      text += random() % 16 == 0 ? "y " : random() % 3 == 0 ? "the " : "x ";
    return text;
  };
  std::vector<std::pair<std::string, std::string>> documents;
  constexpr int kDocumentCount = 60;
  documents.reserve(kDocumentCount);
  for (int i = 0; i < kDocumentCount; ++i) {
    documents.emplace_back(absl::StrCat(i),
                           absl::StrCat(R"({"title": ")", generate_text(12), R"(", "body": [")",
                                        generate_text(90), R"(", ")", generate_text(30), "\"]}"));
  }
  const TempDirectory directory;
  TestShard shard(directory.path());
  shard.Write(documents);
  shard.Refresh();

  size_t match_count = 0;
  for (size_t i = 0; i < 400; ++i) {
    const std::string phrase = generate_text(2 + i % 14);
    std::vector<std::string> expected;
    for (const auto& [id, json] : documents) {
      if (json.find(phrase) != std::string::npos) expected.push_back(id);
    }
    std::vector<std::string> actual;
    for (const Hit& hit : shard.Search(PlanPhrase(phrase))) actual.emplace_back(hit.id);
    ASSERT_THAT(actual, testing::UnorderedElementsAreArray(expected)) << phrase;
    match_count += expected.size();
  }
  EXPECT_GT(match_count, 2000);
}

// The interrupt is polled once per fixed amount of work, so the poll count measures work without a
// clock.
TEST(PhraseMatcherTest, WorkDoesNotGrowWithThePhrasesLengthAndStaysOffTheEventLoop) {
  constexpr int kWordCount = 400'000;
  struct Case {
    std::string text;
    std::string phrase;
    bool matches;
  };
  for (const auto& [text, phrase, matches] : {
           Case{Repeat("x ", kWordCount), Repeat("x ", 1000), true},
           Case{Repeat("the ", kWordCount) + "y", Repeat("the ", 999) + "y", true},
           Case{Repeat("x y ", kWordCount / 2), Repeat("x y ", 499) + "y x", false},
           Case{Repeat(Repeat("x ", 999) + "y ", kWordCount / 1000), Repeat("x ", 1000), false},
       }) {
    SCOPED_TRACE(phrase.substr(phrase.size() - 12));
    const TempDirectory directory;
    TestShard shard(directory.path());
    shard.Write({{"long", absl::StrCat(R"({"body": ")", text, "\"}")}});
    shard.Refresh();
    const SearchPlan plan = PlanPhrase(phrase);
    EXPECT_TRUE(ValueOrDie(Searcher::Open(shard.Acquire(), plan)).IsExpensive());
    EXPECT_FALSE(ValueOrDie(Searcher::Open(shard.Acquire(), PlanPhrase("x"))).IsExpensive());
    int poll_count = 0;
    const ExecutionOptions options{.interrupt = [&poll_count] {
      ++poll_count;
      return absl::OkStatus();
    }};
    EXPECT_EQ(shard.Search(plan, options).size(), matches ? 1 : 0);
    EXPECT_GT(poll_count, 0);
    EXPECT_LT(poll_count, 8 * kWordCount / WorkMeter::kUnitsPerPoll);
  }
}

}  // namespace
}  // namespace fieldstone::shard
