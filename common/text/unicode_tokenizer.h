#pragma once

#include <unicode/brkiter.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "common/text/word.h"

namespace fieldstone {

// The reference tokenizer, which defines a word for any text. Tokenizer is an optimized equivalent.
//
//  - A word is a run of letters, digits and marks, folded by FoldText().
//  - An apostrophe inside a word joins it, and so does a period between digits (4.11.2).
//  - A single letter keeps a following "++" or "#".
//  - Each Han, kana or Hangul character is a word, and so is each emoji, without its skin tone.
//  - Thai and other scripts without spaces are split by ICU's dictionaries.
//  - Invisible characters, such as the soft hyphen, are removed.
//  - Everything else separates words, invalid UTF-8 included.
//
// Not thread-safe.
class UnicodeTokenizer {
 public:
  struct Word {
    std::string_view text;
    // Its byte range in the input. Words expanded from one character, such as ㍿, share a range.
    ByteRange source;
    // Whether this word and the previous one are adjacent CJK characters.
    bool ends_bigram;
  };
  using WordSink = absl::FunctionRef<void(const Word&)>;

  // Word::source is left empty unless `track_offsets`, which is slower.
  explicit UnicodeTokenizer(bool track_offsets) : track_offsets_(track_offsets) {}

  // Passes the words of `text` up to its first separator to `sink`, each truncated to
  // kMaxWordBytes. Returns the number of bytes consumed, including the separator: at least 1,
  // unless `text` is empty.
  size_t ReadRun(std::string_view text, WordSink sink);

 private:
  void FoldRun();
  void SplitRun(WordSink sink);
  // `letters` and `word` must be views of `run_`.
  void SplitByDictionary(std::u32string_view letters, WordSink sink);
  void Emit(std::u32string_view word, bool ends_bigram, WordSink sink) const;

  bool track_offsets_;
  std::u32string run_;
  std::vector<ByteRange> sources_;                  // Per character of `run_`, if tracked.
  std::unique_ptr<icu::BreakIterator> dictionary_;  // Loaded on first use.
};

}  // namespace fieldstone
