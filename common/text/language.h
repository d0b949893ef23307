#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace fieldstone {

class SpellingRules;

inline constexpr size_t kMaxStopWords = 10'000;

// The analyzer settings of a collection: a stemmer and a list of stop words. Immutable, and cheap
// to copy.
class Language {
 public:
  static Language English();
  // No stemming and no stop words.
  static Language None();

  // `name` is "none", or the name or ISO 639 code of a Snowball language, in any case. Otherwise
  // returns INVALID_ARGUMENT, which lists the valid names.
  static absl::StatusOr<Language> FromName(std::string_view name);

  // Returns this language with `words` as its stop words. Returns INVALID_ARGUMENT unless each is
  // one word and there are at most kMaxStopWords.
  absl::StatusOr<Language> WithStopWords(std::vector<std::string> words) const;
  Language WithDefaultStopWords() const { return Language(index_); }

  // The name of the Snowball algorithm, or "none".
  const std::string& name() const;
  // A dense index, equal for languages with the same name().
  size_t index() const { return index_; }
  const SpellingRules& spelling() const;

  // The argument of WithStopWords(), or null if the language has its default list.
  const std::vector<std::string>* custom_stop_words() const;
  bool has_custom_stop_words() const { return custom_ != nullptr; }

  // `word` is folded but not stemmed.
  bool IsStopWord(std::string_view word) const;

  bool operator==(const Language& other) const;

 private:
  struct CustomStopWords;

  explicit Language(size_t index) : index_(index) {}

  size_t index_;
  std::shared_ptr<const CustomStopWords> custom_;
};

}  // namespace fieldstone
