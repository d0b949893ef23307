#include "common/text/tokenizer.h"

#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_join.h"
#include "common/schema/document.h"
#include "common/text/character.h"
#include "common/text/folding.h"
#include "common/text/unicode_tokenizer.h"
#include "common/text/word.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/common/text/random_text.h"
#include "tests/support/repeat.h"
#include "tests/support/status_matchers.h"

namespace fieldstone {
namespace {

using ::testing::ElementsAre;

std::vector<std::string> Tokenize(std::string_view original) {
  // An exact allocation, so that the address sanitizer sees any read past the end.
  const std::vector<char> bytes(original.begin(), original.end());
  return SplitFoldedWords({bytes.data(), bytes.size()});
}

std::vector<std::string> TokenizeWithReference(std::string_view text) {
  std::vector<std::string> words;
  UnicodeTokenizer tokenizer(/*track_offsets=*/false);
  const auto add = [&words](const UnicodeTokenizer::Word& word) { words.emplace_back(word.text); };
  while (!text.empty()) text.remove_prefix(tokenizer.ReadRun(text, add));
  return words;
}

std::string TokenizeAndJoin(std::string_view text) { return absl::StrJoin(Tokenize(text), " "); }

TEST(TokenizerTest, SplitsAtPunctuation) {
  EXPECT_EQ(TokenizeAndJoin("Steel-frame, steel–frame; max_backoff"),
            "steel frame steel frame max backoff");
  EXPECT_EQ(TokenizeAndJoin("https://docs.example.org/a?step=2"),
            "https docs example org a step 2");
  EXPECT_EQ(TokenizeAndJoin("?!; ... — ¿"), "");
  EXPECT_EQ(TokenizeAndJoin(""), "");
}

TEST(TokenizerTest, JoinsAtAnInnerApostropheOfEitherShape) {
  EXPECT_EQ(TokenizeAndJoin("won't won’t rock'n'roll"), "won't won't rock'n'roll");
  EXPECT_EQ(TokenizeAndJoin("won´t won′t Hawaiʻi"), "won't won't hawai'i");
  EXPECT_EQ(TokenizeAndJoin("'quoted' ‘quoted’ dogs' a''b"), "quoted quoted dogs a b");
}

TEST(TokenizerTest, KeepsVersionNumbersWhole) {
  EXPECT_EQ(TokenizeAndJoin("Move to 4.11.2. Or v1.2, ４．５"), "move to 4.11.2 or v1.2 4.5");
  EXPECT_EQ(TokenizeAndJoin("1..2 a.1 1.a .5"), "1 2 a 1 1 a 5");
}

TEST(TokenizerTest, DistinguishesProgrammingLanguageNames) {
  EXPECT_EQ(TokenizeAndJoin("C, C++, C# and Ｃ＋＋; c++17"), "c c++ c# and c++ c++ 17");
  EXPECT_EQ(TokenizeAndJoin("count++ a+b page#top 1++"), "count a b page top 1");
}

TEST(TokenizerTest, FoldsCaseAccentsAndWidth) {
  EXPECT_EQ(TokenizeAndJoin("ÉCLAIR souffle\u0301 İZNİK ılık"), "eclair souffle iznik ilik");
  EXPECT_EQ(TokenizeAndJoin("Straße Łódź Œuvre ﬁn Ｗｉｄｅ H₂O"),
            "strasse lodz oeuvre fin wide h2o");
  EXPECT_EQ(TokenizeAndJoin("ΟΔΌΣ οδός Ёлка"), "οδοσ οδοσ елка");
  EXPECT_EQ(TokenizeAndJoin("كِتَاب שָׁלוֹם"), "كتاب שלום");
}

TEST(TokenizerTest, KeepsTheMarksThatCarryMeaning) {
  EXPECT_EQ(TokenizeAndJoin("कल काल हिन्दी"), "कल काल हिन्दी");
  EXPECT_EQ(TokenizeAndJoin("ป่า ป้า"), "ป่า ป้า");
  EXPECT_EQ(TokenizeAndJoin("かがか\u3099ｶﾞ"), "か が が ガ");
}

TEST(TokenizerTest, DropsInvisibleCharacters) {
  EXPECT_EQ(TokenizeAndJoin("\uFEFFpho\u00ADto\u200Dgraph"), "photograph");
  EXPECT_EQ(TokenizeAndJoin("zero\u200Bwidth"), "zero width");
}

TEST(TokenizerTest, KeepsSymbolsOutOfWords) {
  EXPECT_EQ(TokenizeAndJoin("Java™ ©2020 3½"), "java 2020 3");
}

TEST(TokenizerTest, MakesAWordOfEachCjkCharacter) {
  EXPECT_EQ(TokenizeAndJoin("图书馆。iPhone用のケース 서울 𠮷"),
            "图 书 馆 iphone 用 の ケ ー ス 서 울 𠮷");
}

TEST(TokenizerTest, MakesAWordOfEachEmoji) {
  EXPECT_EQ(TokenizeAndJoin("owl🦉🐢walk 👍🏽 ❤\uFE0F 🇫🇷🇩🇪"), "owl 🦉 🐢 walk 👍 ❤ 🇫🇷 🇩🇪");
}

TEST(TokenizerTest, SplitsThaiByDictionary) {
  EXPECT_EQ(TokenizeAndJoin("ภาษาไทยทำงาน"), "ภาษา ไทย ทำงาน");
}

TEST(TokenizerTest, TruncatesLongWordsAtACharacterBoundary) {
  EXPECT_THAT(Tokenize("before " + Repeat("Q", 40'000) + " after"),
              ElementsAre("before", Repeat("q", kMaxWordBytes), "after"));
  EXPECT_THAT(Tokenize(Repeat("я", 500)), ElementsAre(Repeat("я", kMaxWordBytes / 2)));
}

TEST(TokenizerTest, ReadsAHugeStackOfMarksInLinearTime) {
  EXPECT_EQ(TokenizeAndJoin("a" + Repeat("\u0301\u0323", 1'000'000) + " end"), "a end");
  // Folding drops these, so they do not divide a stack.
  for (const std::string between : {"\u0640", "\uFE71", "\u20DD"}) {
    EXPECT_EQ(TokenizeAndJoin("a" + Repeat("\u0653" + between, 15) +
                              Repeat("\u0653\u0655" + between, 9000)),
              "a" + Repeat("\u0653", 15));
  }
}

TEST(TokenizerTest, TreatsInvalidUtf8AsASeparator) {
  EXPECT_EQ(TokenizeAndJoin("one\xFFtwo\xED\xA0\x80six\xC0\xAFten\xE2\x82"), "one two six ten");
  EXPECT_EQ(TokenizeAndJoin(std::string_view("one\0two", 7)), "one two");
}

TEST(TokenizerTest, MatchesTheReferenceTokenizerOnRandomText) {
  size_t compared_count = 0;
  for (uint32_t seed = 1; seed <= 4000; ++seed) {
    const std::string text = MakeRandomText(seed, /*valid=*/false);
    const std::vector<std::string> words = Tokenize(text);
    ASSERT_EQ(words, TokenizeWithReference(text)) << "seed " << seed << ": " << text;
    for (const std::string& word : words) ASSERT_OK(ValidateId(word));  // Is UTF-8, not empty.
    compared_count += words.size();
  }
  EXPECT_GT(compared_count, 100'000);
}

TEST(CharacterTest, FoldingCharacterByCharacterEqualsFoldingTheText) {
  std::u32string simple;
  for (char32_t c = 1; c <= 0xFFFF; ++c) {
    const Character character = Character::Lookup(c);
    if (character.folded != 0 && character.kind != Character::Kind::kJoiner) simple += c;
  }
  ASSERT_GT(simple.size(), 40'000);
  std::mt19937 random(1);
  for (int round = 0; round < 4; ++round) {
    std::u32string folded;
    for (const char32_t c : simple) folded += Character::Lookup(c).folded;
    ASSERT_TRUE(folded == FoldText(simple)) << "round " << round;
    std::ranges::shuffle(simple, random);
  }
}

}  // namespace
}  // namespace fieldstone
