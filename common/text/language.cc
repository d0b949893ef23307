#include "common/text/language.h"

#include <libstemmer.h>

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/text/per_language.h"
#include "common/text/spelling_rules.h"
#include "common/text/stop_words.h"
#include "common/text/tokenizer.h"
#include "common/text/word.h"

namespace fieldstone {
namespace {

using WordSet = absl::flat_hash_set<std::string>;

constexpr size_t kNoneIndex = 0;
constexpr size_t kEnglishIndex = 1;

// Each name, followed by its ISO 639 codes. Snowball accepts these codes, but cannot map them to
// names.
constexpr const char* kLanguageCodes[] = {
    "arabic ar ara",           "armenian hy hye arm", "basque eu eus baq",
    "catalan ca cat",          "danish da dan",       "dutch nl nld dut",
    "english en eng",          "finnish fi fin",      "french fr fra fre",
    "german de deu ger",       "greek el ell gre",    "hindi hi hin",
    "hungarian hu hun",        "indonesian id ind",   "irish ga gle",
    "italian it ita",          "lithuanian lt lit",   "nepali ne nep",
    "norwegian no nor nb nob", "portuguese pt por",   "romanian ro ron rum",
    "russian ru rus",          "serbian sr srp",      "spanish es spa esl",
    "swedish sv swe",          "tamil ta tam",        "turkish tr tur",
    "yiddish yi yid"};

std::string ResolveLanguageCode(const std::string& name_or_code) {
  for (const char* const line : kLanguageCodes) {
    const std::vector<std::string> names = absl::StrSplit(line, ' ');
    if (std::ranges::find(names, name_or_code) != names.end()) return names[0];
  }
  return name_or_code;
}

// Indexed by Language::index().
const std::vector<std::string>& GetLanguageNames() {
  static const auto* const kNames = [] {
    auto* const names = new std::vector<std::string>{"none", "english"};
    for (const char** name = sb_stemmer_list(); *name != nullptr; ++name) {
      if (*name != (*names)[kEnglishIndex]) names->emplace_back(*name);
    }
    return names;
  }();
  return *kNames;
}

struct LanguageTables {
  explicit LanguageTables(const Language& language) : spelling(language.name()) {
    for (std::string& word : SplitFoldedWords(GetSnowballStopWords(language.name()))) {
      stop_words.insert(std::move(word));
    }
  }

  SpellingRules spelling;
  WordSet stop_words;
};

}  // namespace

struct Language::CustomStopWords {
  std::vector<std::string> original;
  WordSet folded;
};

size_t GetLanguageCount() { return GetLanguageNames().size(); }

Language Language::English() { return Language(kEnglishIndex); }
Language Language::None() { return Language(kNoneIndex); }

absl::StatusOr<Language> Language::FromName(std::string_view name) {
  const std::vector<std::string>& names = GetLanguageNames();
  const auto found =
      std::ranges::find(names, ResolveLanguageCode(absl::AsciiStrToLower(std::string(name))));
  if (found == names.end()) {
    return absl::InvalidArgumentError(absl::StrCat("unknown language '", std::string(name),
                                                   "': use one of ", absl::StrJoin(names, ", ")));
  }
  return Language(found - names.begin());
}

absl::StatusOr<Language> Language::WithStopWords(std::vector<std::string> words) const {
  if (words.size() > kMaxStopWords) {
    return absl::InvalidArgumentError(
        absl::StrCat("a schema has at most ", kMaxStopWords, " stop words, not ", words.size()));
  }
  WordSet folded;
  for (const std::string& word : words) {
    if (word.size() > kMaxWordBytes) {
      return absl::InvalidArgumentError(
          absl::StrCat("a stop word has at most ", kMaxWordBytes, " bytes, not ", word.size()));
    }
    std::vector<std::string> parts = SplitFoldedWords(word);
    if (parts.size() != 1) {
      return absl::InvalidArgumentError(absl::StrCat("the stop word '", word, "' reads as ",
                                                     parts.size(), " words: each must be one"));
    }
    folded.insert(std::move(parts[0]));
  }
  Language language(index_);
  language.custom_ =
      std::make_shared<const CustomStopWords>(CustomStopWords{std::move(words), std::move(folded)});
  return language;
}

const std::string& Language::name() const { return GetLanguageNames()[index_]; }
const SpellingRules& Language::spelling() const {
  return PerLanguage<LanguageTables>(*this).spelling;
}

const std::vector<std::string>* Language::custom_stop_words() const {
  return custom_ == nullptr ? nullptr : &custom_->original;
}

bool Language::IsStopWord(std::string_view word) const {
  const LanguageTables& tables = PerLanguage<LanguageTables>(*this);
  const WordSet& words = custom_ == nullptr ? tables.stop_words : custom_->folded;
  const auto is_listed = [&](std::string_view w) {
    return words.contains(absl::string_view(w.data(), w.size()));
  };
  const std::string_view stripped = tables.spelling.StripClitics(word);
  return is_listed(word) || (stripped.size() < word.size() && is_listed(stripped));
}

bool Language::operator==(const Language& other) const {
  if (index_ != other.index_) return false;
  if (custom_ == nullptr || other.custom_ == nullptr) return custom_ == other.custom_;
  return custom_->original == other.custom_->original;
}

}  // namespace fieldstone
