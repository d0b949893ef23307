#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/text/word.h"

namespace fieldstone {

class UnicodeTokenizer;

// Splits text into the folded words that UnicodeTokenizer defines. It scans ASCII itself, 64 bytes
// at a time, and delegates only the runs that contain other characters. Not thread-safe.
class Tokenizer {
 public:
  // Consecutive words, each followed by enough readable bytes for ShortWord::FromPadded().
  class Batch {
   public:
    size_t size() const { return size_; }
    std::string_view operator[](size_t i) const {
      return {text_ + words_[i].begin, words_[i].end - words_[i].begin};
    }

    // Returns the bigram of words `i` - 1 and `i` if they are adjacent CJK characters, and
    // otherwise an empty string. Bigrams are indexed as extra terms, so that a word ranks above
    // scattered occurrences of its characters.
    std::string_view GetBigramEndingAt(size_t i) const {
      if (i >= ends_bigram_.size() || ends_bigram_[i] == 0) return {};
      return {text_ + words_[i - 1].begin, words_[i].end - words_[i - 1].begin};
    }
    bool has_bigrams() const { return !ends_bigram_.empty(); }

    // The byte range of word `i` in the text passed to Read(). Requires `track_offsets`.
    ByteRange source(size_t i) const { return sources_[i]; }

   private:
    friend class Tokenizer;

    explicit Batch(const Tokenizer& tokenizer)
        : text_(tokenizer.folded_.data()),
          words_(tokenizer.words_.data()),
          size_(tokenizer.word_count_),
          ends_bigram_(tokenizer.ends_bigram_),
          sources_(tokenizer.sources_.data()) {}

    const char* text_;
    const ByteRange* words_;
    size_t size_;
    std::span<const uint8_t> ends_bigram_;
    const ByteRange* sources_;
  };

  // With `track_offsets`, it also records each word's source offsets, which is slower.
  explicit Tokenizer(bool track_offsets = false);
  ~Tokenizer();

  // Consumes about 1 KiB from the front of `text` and returns its words, which are valid until the
  // next call. Call it until `text` is empty.
  Batch Read(std::string_view& text);

 private:
  // Each adds words from the front of `text` to the batch, and returns the number of bytes
  // consumed. `offset` is the number that the batch consumed before `text`.
  size_t ReadAsciiBlock(std::string_view text, uint32_t offset);
  size_t ReadUnicodeRun(std::string_view text, uint32_t offset);

  // Reserves space for one more block or word, so that the ASCII loop needs no bounds check.
  void ReserveCapacity();

  bool track_offsets_;
  std::vector<char> folded_;
  std::vector<ByteRange> words_;      // In `folded_`.
  std::vector<ByteRange> sources_;    // For each word, if `track_offsets_`.
  std::vector<uint8_t> ends_bigram_;  // Per word, up to the last that ends a bigram.
  size_t folded_size_ = 0;
  size_t word_count_ = 0;
  std::unique_ptr<UnicodeTokenizer> unicode_;  // Created on first use.
};

// Returns the folded words of a short `text`, such as a setting.
std::vector<std::string> SplitFoldedWords(std::string_view text);

}  // namespace fieldstone
