#include "common/text/vocabulary.h"

#include <libstemmer.h>

#include <cstdint>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "common/text/query_analyzer.h"
#include "common/text/stemmer.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/status_matchers.h"

namespace fieldstone {
namespace {

using ::testing::ElementsAre;

std::string FormatTerm(std::string_view term, bool stop_word) {
  return std::string(term) + (stop_word ? "*" : "");
}

std::vector<std::string> AnalyzeWithVocabulary(std::string_view text, const Language& language) {
  Vocabulary vocabulary(language);
  std::vector<Token> tokens;
  vocabulary.Analyze(text, tokens);
  std::vector<std::string> terms;
  terms.reserve(tokens.size());
  for (const Token token : tokens) {
    terms.push_back(FormatTerm(vocabulary.term(token.term()), token.stop_word()));
  }
  return terms;
}

// Words of 1 to 25 letters that often share a stem, or their first twelve bytes.
std::vector<std::string> MakeRandomWords(size_t count) {
  static const std::vector<std::string> kPrefixes = {"", "", "", "the", "internation"};
  static const std::vector<std::string> kSuffixes = {"", "", "s", "ing", "ed", "ation", "'s"};
  std::mt19937 random(7);
  std::vector<std::string> words(count);
  for (std::string& word : words) {
    word = kPrefixes[random() % kPrefixes.size()];
    for (size_t n = 1 + random() % 8; n > 0; --n) word += "aeinorst"[random() % 8];
    word += kSuffixes[random() % kSuffixes.size()];
  }
  return words;
}

TEST(VocabularyTest, StemsEveryWordAndMarksStopWordsByTheirSpelling) {
  EXPECT_THAT(AnalyzeWithVocabulary("Own owned BEING beings won’t Mary's", Language::English()),
              ElementsAre("own*", "own", "be*", "be", "won't*", "mari"));
}

TEST(VocabularyTest, OnlyFoldsWithoutALanguage) {
  EXPECT_THAT(AnalyzeWithVocabulary("The Éclairs", Language::None()),
              ElementsAre("the", "eclairs"));
}

TEST(VocabularyTest, PreservesHexDigestsAndStripsVersionPrefixes) {
  EXPECT_THAT(AnalyzeWithVocabulary("9fab3ed 9fab3e0ade defaced v4.11.2 v8", Language::English()),
              ElementsAre("9fab3ed", "9fab3e0ade", "defac", "4.11.2", "v8"));
}

TEST(VocabularyTest, EmitsBigramsForAdjacentCjkCharacters) {
  Vocabulary vocabulary(Language::English());
  std::vector<Token> tokens;
  vocabulary.Analyze("昨天", tokens);
  vocabulary.Analyze(std::string(2000, ' ') + "a图书馆。猫 서울x역", tokens);
  std::vector<std::string> bigrams;
  for (const auto [position, token] : vocabulary.bigrams()) {
    bigrams.push_back(std::to_string(position) + std::string(vocabulary.term(token.term())));
  }
  EXPECT_THAT(bigrams, ElementsAre("1图书", "2书馆", "5서울"));
  EXPECT_EQ(tokens.size(), 2 + 9);
}

TEST(VocabularyTest, AssignsTermIdsInOrderOfFirstOccurrence) {
  Vocabulary vocabulary(Language::English());
  Stemmer stemmer(Language::English());
  std::map<std::string, uint32_t> term_ids;
  std::vector<Token> tokens;
  size_t count = 0;
  for (const std::string& word : MakeRandomWords(50'000)) {
    vocabulary.Analyze(word, tokens);
    const std::string stem(stemmer.Stem(word));
    const uint32_t term_id = term_ids.try_emplace(stem, term_ids.size()).first->second;
    ASSERT_EQ(tokens.size(), ++count);
    ASSERT_EQ(tokens.back().term(), term_id) << word;
  }
  ASSERT_EQ(vocabulary.size(), term_ids.size());
  for (const auto& [stem, term_id] : term_ids) ASSERT_EQ(vocabulary.term(term_id), stem);
}

TEST(QueryAnalyzerTest, ProducesTheSameTermsAsVocabulary) {
  std::string text = "Éclairs 猫 themselves ";
  for (const std::string& word : MakeRandomWords(50'000)) text += word + " ";
  for (const Language& language :
       {Language::English(), Language::None(), ValueOrDie(Language::FromName("turkish")),
        ValueOrDie(Language::English().WithStopWords({"éclairs", "as", "no"}))}) {
    std::vector<std::string> terms;
    QueryAnalyzer(language).Analyze(text, [&](const QueryAnalyzer::Term& term) {
      terms.push_back(FormatTerm(term.text, term.stop_word));
    });
    ASSERT_EQ(terms.size(), 50'003);
    EXPECT_EQ(terms, AnalyzeWithVocabulary(text, language));
  }
}

// Stemmer skips Snowball for the endings that it never changes.
TEST(StemmerTest, MatchesSnowballOnEverySuffix) {
  const std::unique_ptr<sb_stemmer, decltype(&sb_stemmer_delete)> snowball(
      sb_stemmer_new("english", "UTF_8"), sb_stemmer_delete);
  const Language english = Language::English();
  Stemmer stemmer(english);
  const std::string letters = "abcdefghijklmnopqrstuvwxyz1";
  // With three more letters, these reach every suffix of the algorithm.
  for (const std::string start :
       {"", "consider", "considera", "considere", "consideri", "considerat", "consideral",
        "considerab", "consideratio", "analo", "analol"}) {
    for (const char a : letters) {
      for (const char b : letters) {
        for (const char c : letters) {
          const std::string word = start + a + b + c;
          const sb_symbol* stem =
              sb_stemmer_stem(snowball.get(), reinterpret_cast<const sb_symbol*>(word.data()),
                              static_cast<int>(word.size()));
          ASSERT_EQ(stemmer.Stem(word), reinterpret_cast<const char*>(stem)) << word;
          ASSERT_TRUE(word.starts_with(Stemmer::GetGuaranteedPrefix(stemmer.Stem(word), english)))
              << word;
        }
      }
    }
  }
}

}  // namespace
}  // namespace fieldstone
