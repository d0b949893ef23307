#include "common/text/word_locator.h"

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/text/vocabulary.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/common/text/random_text.h"
#include "tests/support/repeat.h"

namespace fieldstone {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;

// Each word as "original>folded>term".
std::vector<std::string> FormatLocatedWords(std::string_view text) {
  std::vector<std::string> words;
  LocateWords(text, Language::English(), [&](const LocatedWord& word) {
    words.push_back(std::string(text.substr(word.begin, word.end - word.begin)) + ">" +
                    std::string(word.word) + ">" + std::string(word.text));
  });
  return words;
}

TEST(WordLocatorTest, ReturnsOffsetsInTheOriginalText) {
  EXPECT_THAT(FormatLocatedWords("(Cats) pho\u00ADtos, C++"),
              ElementsAre("Cats>cats>cat", "pho\u00ADtos>photos>photo", "C++>c++>c++"));
  EXPECT_THAT(FormatLocatedWords("Maße.Cafe\u0301s猫ｶﾞﬁn"),
              ElementsAre("Maße>masse>mass", "Cafe\u0301s>cafes>cafe", "猫>猫>猫", "ｶﾞ>ガ>ガ",
                          "ﬁn>fin>fin"));
  EXPECT_THAT(FormatLocatedWords("ทำงานภาษา"), ElementsAre("ทำงาน>ทำงาน>ทำงาน", "ภาษา>ภาษา>ภาษา"));
}

TEST(WordLocatorTest, KeepsClustersWhole) {
  EXPECT_THAT(FormatLocatedWords("\u0627\u0640\u0654中x"),
              ElementsAre("\u0627\u0640\u0654>\u0623>\u0623", "中>中>中", "x>x>x"));
  EXPECT_THAT(FormatLocatedWords("👍🏽👩\u200D🚀"),
              ElementsAre("👍🏽>👍>👍", "👩\u200D🚀>👩>👩", "👩\u200D🚀>🚀>🚀"));
}

TEST(WordLocatorTest, AgreesWithAVocabularyOnRandomText) {
  const Language english = Language::English();
  Vocabulary vocabulary(english);
  size_t compared_count = 0;
  for (uint32_t seed = 1; seed <= 1500; ++seed) {
    const std::string text = MakeRandomText(seed, /*valid=*/seed % 3 != 0);
    SCOPED_TRACE(text);
    std::vector<Token> tokens;
    vocabulary.Analyze(text, tokens);
    std::vector<std::pair<uint32_t, std::string>> expected_bigrams;
    for (const auto [position, token] : vocabulary.bigrams()) {
      expected_bigrams.emplace_back(position, vocabulary.term(token.term()));
    }

    const std::set<size_t> boundaries = FindClusterBoundaries(text);
    std::vector<std::pair<uint32_t, std::string>> bigrams;
    size_t count = 0;
    size_t last_begin = 0;
    size_t last_end = 0;
    LocateWords(text, english, [&](const LocatedWord& word) {
      ASSERT_EQ(word.position, count++);
      ASSERT_EQ(word.text, vocabulary.term(tokens.at(word.position).term()));
      ASSERT_EQ(word.stop_word, tokens[word.position].stop_word());
      if (!word.bigram.empty()) bigrams.emplace_back(word.position - 1, word.bigram);

      ASSERT_TRUE(boundaries.contains(word.begin) && boundaries.contains(word.end)) << word.word;
      ASSERT_GE(word.begin, std::exchange(last_begin, word.begin));
      ASSERT_GE(word.end, std::exchange(last_end, word.end));
      // Thai is left out, since its dictionary reads a word's neighbors.
      if (word.word.starts_with("\xE0\xB8") || word.word.starts_with("\xE0\xB9")) return;
      ASSERT_THAT(SplitFoldedWords(text.substr(word.begin, word.end - word.begin)),
                  Contains(word.word));
    });
    ASSERT_EQ(count, tokens.size());
    ASSERT_EQ(bigrams, expected_bigrams);
    ASSERT_FALSE(HasFailure());
    compared_count += count;
  }
  EXPECT_GT(compared_count, 50'000);
}

TEST(WordLocatorTest, ReadsLongClustersAndFlagRunsInLinearTime) {
  for (const std::string piece : {"👩\u200D", "🇫🇷", "猫\u0301"}) {
    size_t count = 0;
    LocateWords(Repeat(piece, 200'000), Language::None(), [&](const LocatedWord&) { ++count; });
    EXPECT_EQ(count, 200'000);
  }
}

}  // namespace
}  // namespace fieldstone
