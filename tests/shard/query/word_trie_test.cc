#include "shard/query/word_trie.h"

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gtest/gtest.h"
#include "tests/shard/fixtures/data_generator.h"
#include "tests/shard/fixtures/test_shard.h"
#include "tests/support/temp_directory.h"

namespace fieldstone::shard {
namespace {

TEST(WordTrieTest, SkipsExactlyTheWordsWithTheReturnedPrefix) {
  DataGenerator generator(1);
  std::set<std::string> words;
  while (words.size() < 10'000) {
    std::string word;
    for (uint32_t i = generator.NextBelow(12); i < 12; ++i) word += "bcdfg"[generator.NextBelow(5)];
    words.insert(word);
  }
  const TempDirectory directory;
  TestShard shard(directory.path());
  shard.Write({{"all", absl::StrCat(R"({"body": ")", absl::StrJoin(words, " "), "\"}")}});
  shard.Refresh();
  const auto snapshot = shard.Acquire();
  const Segment& segment = *snapshot->segments()[0].segment;
  ASSERT_GT(segment.info().word_pages(), 10);

  for (const char rejected_letter : {'b', 'd', 'g', 'z'}) {
    // Of the words that have the letter, only the first with each such beginning is visited.
    const auto get_skip_length = [rejected_letter](std::string_view word) {
      return std::min<size_t>(word.find(rejected_letter), 1000) + 1;
    };
    std::vector<std::string> expected;
    std::set<std::string> prefixes;
    for (const std::string& word : words) {
      if (prefixes.insert(word.substr(0, get_skip_length(word))).second) expected.push_back(word);
    }
    std::vector<std::string> visited;
    std::string last;
    PageLease lease(snapshot->resources().page_cache());
    WalkWordTrie(segment, snapshot->resources().derived_cache(), lease,
                 [&](const WordCursor& cursor, size_t shared) {
                   EXPECT_EQ(shared, std::ranges::mismatch(last, cursor.word()).in1 - last.begin());
                   last = visited.emplace_back(cursor.word());
                   return get_skip_length(last);
                 });
    EXPECT_EQ(visited, expected) << rejected_letter;
  }
}

}  // namespace
}  // namespace fieldstone::shard
