#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "common/text/language.h"

namespace fieldstone {

// The term at one position of a text.
class Token {
 public:
  Token() = default;
  Token(uint32_t term, bool stop_word) : bits_(term << 1 | static_cast<uint32_t>(stop_word)) {}

  // The term's id in the Vocabulary that produced this token.
  uint32_t term() const { return bits_ >> 1; }
  // A property of the word, not of its term: "own" is a stop word and "owned" is not.
  bool stop_word() const { return (bits_ & 1) != 0; }

 private:
  uint32_t bits_;
};

// The index-time analyzer. It assigns dense term ids from 0, in order of first occurrence. Each
// distinct word is stemmed once, so memory grows with the number of distinct words. Not
// thread-safe.
class Vocabulary {
 public:
  // Two adjacent CJK characters, indexed as one term at the position of the first. It counts
  // neither in a field's length nor among a title's terms.
  struct Bigram {
    uint32_t position;  // From 0 in the analyzed text.
    Token token;        // Marked as a stop word, so that it is not a content term of a title.
  };

  explicit Vocabulary(const Language& language);
  ~Vocabulary();

  // Appends one token for each word position of `text`, which is UTF-8.
  void Analyze(std::string_view text, std::vector<Token>& tokens);

  // Like Analyze(), but appends the id of each position's folded, unstemmed word. Word ids are
  // assigned in the same way as term ids.
  void AnalyzeWords(std::string_view text, std::vector<uint32_t>& words);
  // Both are indexed by word id. The views are valid until more text is analyzed.
  std::span<const Token> word_tokens() const;
  std::string_view word(uint32_t id) const;

  // The bigrams of the last analyzed text, in order. Valid until more text is analyzed.
  std::span<const Bigram> bigrams() const;

  uint32_t size() const;
  // Returns 1 to 255 bytes. The view is valid until more text is analyzed.
  std::string_view term(uint32_t id) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fieldstone
