#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "common/text/language.h"

struct sb_stemmer;

namespace fieldstone {

// Snowball's stemmer for a language. Not thread-safe.
class Stemmer {
 public:
  explicit Stemmer(const Language& language);

  // Returns the term for the folded `word`: 1 to kMaxWordBytes long, and also folded. The view is
  // valid until the next call, and no longer than `word`.
  std::string_view Stem(std::string_view word);

  // Returns a prefix of `term`, possibly empty, that every word with that stem starts with.
  static std::string_view GetGuaranteedPrefix(std::string_view term, const Language& language);

 private:
  std::string_view RunSnowball(std::string_view word);

  const SpellingRules& spelling_;
  bool is_english_;
  std::unique_ptr<sb_stemmer, void (*)(sb_stemmer*)> snowball_;  // Null for Language::None().
  std::string buffer_;
};

}  // namespace fieldstone
