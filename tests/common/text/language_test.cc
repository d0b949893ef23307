#include "common/text/language.h"

#include <libstemmer.h>

#include <random>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/schema/document.h"
#include "common/text/query_analyzer.h"
#include "common/text/word.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/repeat.h"
#include "tests/support/status_matchers.h"

namespace fieldstone {
namespace {

using ::testing::ElementsAre;
using ::testing::SizeIs;

std::set<std::string> AnalyzeContentTerms(const Language& language, std::string_view text) {
  std::set<std::string> terms;
  QueryAnalyzer(language).Analyze(text, [&](const QueryAnalyzer::Term& term) {
    if (!term.stop_word) terms.emplace(term.text);
  });
  return terms;
}

std::set<std::string> AnalyzeContentTerms(std::string_view language, std::string_view text) {
  return AnalyzeContentTerms(ValueOrDie(Language::FromName(language)), text);
}

TEST(LanguageTest, ResolvesNamesAndIsoCodes) {
  EXPECT_EQ(ValueOrDie(Language::FromName("German")).name(), "german");
  EXPECT_EQ(ValueOrDie(Language::FromName("de")), ValueOrDie(Language::FromName("DEU")));
  EXPECT_EQ(ValueOrDie(Language::FromName("en")), Language::English());
  EXPECT_THAT(Language::FromName("xx"), FailsWith(kInvalid, "use one of none, english, arabic"));
}

TEST(LanguageTest, StemsInflectionsToOneTermRegardlessOfAccents) {
  const std::pair<std::string_view, std::string_view> families[] = {
      {"fr", "Créer créée creees créé créèrent"},
      {"fr", "régulier régulière regulieres"},
      {"fr", "visite visites visiter"},
      {"fr", "café cafe CAFÉS"},
      {"fr", "avion l'avion d’avions"},
      {"de", "Haus Häuser hausern"},
      {"de", "Straße STRASSEN"},
      {"es", "canción cancion canciones"},
      {"es", "información informacion informaciones informar"},
      {"es", "comer comía comian comió"},
      {"pt", "informação informacao informações informacoes"},
      {"it", "amico dell'amico l’amica"},
      {"nl", "auto auto's"},
      {"fi", "kylä kylässä kylassa"},
      {"tr", "kitap kitapları KİTAPLARI kitaplari kitabı"},
      {"tr", "çocuk çocuğu cocuklar"},
      {"tr", "göz gözleri gozlerinde"},
      {"tr", "Ankara Ankara'da"},
      {"ru", "новый новая НОВОЙ новыми"},
      {"ru", "ёлка елки ёлкой"},
      {"el", "άνθρωπος ΑΝΘΡΩΠΟΙ ανθρώπους"},
      {"hi", "लड़का लड़के लड़कों"},
      {"ta", "நாடு நாடுகள்"},
  };
  for (const auto& [language, words] : families) {
    EXPECT_THAT(AnalyzeContentTerms(language, words), SizeIs(1)) << words;
  }
}

TEST(LanguageTest, HasDefaultStopWords) {
  EXPECT_THAT(AnalyzeContentTerms("fr", "Où qu'il était, the lac"), ElementsAre("lac", "the"));
  EXPECT_THAT(AnalyzeContentTerms("de", "Für den Wald"), ElementsAre("wald"));
  EXPECT_THAT(AnalyzeContentTerms("ru", "и какой лес"), ElementsAre("лес"));
}

TEST(LanguageTest, CustomStopWordsReplaceTheList) {
  const Language custom = ValueOrDie(Language::English().WithStopWords({"Café", "的"}));
  EXPECT_THAT(AnalyzeContentTerms(Language::English(), "the cafe"), ElementsAre("cafe"));
  EXPECT_THAT(AnalyzeContentTerms(custom, "the CAFE 的"), ElementsAre("the"));
  EXPECT_THAT(AnalyzeContentTerms(Language::English(), "the cafe"), ElementsAre("cafe"));
}

TEST(LanguageTest, RejectsInvalidStopWords) {
  const Language none = Language::None();
  EXPECT_THAT(none.WithStopWords({"e-mail"}), FailsWith(kInvalid, "'e-mail' reads as 2 words"));
  EXPECT_THAT(none.WithStopWords({""}), FailsWith(kInvalid, "0 words"));
  EXPECT_THAT(none.WithStopWords({Repeat("a", 256)}), FailsWith(kInvalid, "255 bytes"));
  EXPECT_THAT(none.WithStopWords(std::vector<std::string>(kMaxStopWords + 1, "a")),
              FailsWith(kInvalid, "at most 10000"));
}

TEST(LanguageTest, EveryStemmerProducesValidTermsForRandomText) {
  const std::vector<std::string> pieces = {" ", " ", "'", "a", "s", "l", "d",  "i", "es", "ό",
                                           "ς", "и", "ђ", "ा", "க", "்",  "ال", "ה", "猫", "1"};
  std::mt19937 random(1);
  std::string text = Repeat("ad", 200) + " " + Repeat("ђ", 200) + " ";
  for (int i = 0; i < 20'000; ++i) text += pieces[random() % pieces.size()];
  for (const char** name = sb_stemmer_list(); *name != nullptr; ++name) {
    for (const std::string& term : AnalyzeContentTerms(*name, text)) {
      ASSERT_OK(ValidateId(term)) << *name;  // Is UTF-8, not empty.
      ASSERT_LE(term.size(), kMaxWordBytes) << *name;
    }
  }
}

}  // namespace
}  // namespace fieldstone
