// Analyzes any bytes as a document and as a query, which must give the same valid terms. The first
// byte chooses the language.

#include <libstemmer.h>

#include "common/schema/document.h"
#include "common/text/query_analyzer.h"
#include "common/text/vocabulary.h"
#include "common/text/word.h"
#include "tests/fuzz/fuzz_target.h"

namespace fieldstone::fuzz {
namespace {

std::vector<Language> MakeLanguages() {
  std::vector<Language> languages = {Language::None(), Language::English()};
  for (const char** name = sb_stemmer_list(); *name != nullptr; ++name) {
    languages.push_back(Language::FromName(*name).value());
  }
  languages.push_back(Language::English().WithStopWords({"stone", "石"}).value());
  return languages;
}

const std::vector<Language>& GetLanguages() {
  static const std::vector<Language> kLanguages = MakeLanguages();
  return kLanguages;
}

bool IsValidTerm(std::string_view term) {
  // An id is any UTF-8 that is not empty.
  return term.size() <= kMaxWordBytes && term.find('\0') == std::string_view::npos &&
         ValidateId(term).ok();
}

}  // namespace

std::vector<std::string> MakeSeeds() {
  std::vector<std::string> seeds;
  seeds.reserve(GetLanguages().size());
  for (size_t language = 0; language < GetLanguages().size(); ++language) {
    seeds.push_back(static_cast<char>(language) +
                    std::string("The walls' 3.14 l'été Straße İstanbul ёлки λόγος كتاب हिंदी ﬁ"));
  }
  seeds.emplace_back("\1石垣の東京都 한국어 ｶﾞ e\u0301\u200d ㍿ \xff\xe3\x81");
  seeds.push_back("\1" + std::string(254, 'a') + "éé " + std::string(300, 'b') + "ing");
  return seeds;
}

void Run(std::string_view input) {
  const Language& language = GetLanguages()[ConsumeByte(input) % GetLanguages().size()];
  Vocabulary vocabulary(language);
  std::vector<Token> tokens;
  vocabulary.Analyze(input, tokens);
  for (uint32_t term = 0; term < vocabulary.size(); ++term)
    Require(IsValidTerm(vocabulary.term(term)));

  size_t position = 0;
  std::span<const Vocabulary::Bigram> bigrams = vocabulary.bigrams();
  QueryAnalyzer(language).Analyze(input, [&](const QueryAnalyzer::Term& term) {
    Require(position < tokens.size());
    const Token token = tokens[position++];
    Require(term.text == vocabulary.term(token.term()) && term.stop_word == token.stop_word());
    if (term.bigram.empty()) return;
    Require(!bigrams.empty() && bigrams.front().position + 2 == position);
    Require(term.bigram == vocabulary.term(bigrams.front().token.term()));
    bigrams = bigrams.subspan(1);
  });
  Require(position == tokens.size() && bigrams.empty());
}

}  // namespace fieldstone::fuzz
