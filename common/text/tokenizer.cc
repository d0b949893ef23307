#include "common/text/tokenizer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "common/text/ascii_block.h"
#include "common/text/unicode_tokenizer.h"
#include "common/text/word.h"

namespace fieldstone {
namespace {

// Large enough to hide the latency of hash lookups, and small enough to stay in the L1 cache.
constexpr size_t kBatchBytes = 1024;
// Limits the input of a batch that has few words, so that the caller can check its deadline.
constexpr size_t kMaxBatchSourceBytes = 64 * kBatchBytes;

// Returns the bits of `inner` that have a bit of `outer` on both sides.
uint64_t MaskEnclosed(uint64_t inner, uint64_t outer) { return inner & outer << 1 & outer >> 1; }

// Returns the bits below the lowest set bit of `mask`, or all bits if `mask` is 0.
uint64_t MaskBelowLowestBit(uint64_t mask) { return ~mask & (mask - 1); }

}  // namespace

Tokenizer::Tokenizer(bool track_offsets) : track_offsets_(track_offsets) {}
Tokenizer::~Tokenizer() = default;

Tokenizer::Batch Tokenizer::Read(std::string_view& text) {
  folded_size_ = 0;
  word_count_ = 0;
  ends_bigram_.clear();
  std::string_view rest = text;
  while (!rest.empty() && folded_size_ < kBatchBytes &&
         text.size() - rest.size() < kMaxBatchSourceBytes) {
    const auto offset = static_cast<uint32_t>(text.size() - rest.size());
    const size_t read = ReadAsciiBlock(rest, offset);
    rest.remove_prefix(read > 0 ? read : ReadUnicodeRun(rest, offset));
  }
  text = rest;
  return Batch(*this);
}

inline void Tokenizer::ReserveCapacity() {
  const size_t bytes = folded_size_ + kMaxWordBytes + ShortWord::kMaxBytes;
  const size_t words = word_count_ + AsciiBlock::kBytes / 2;
  if (bytes > folded_.size()) [[unlikely]] {
    folded_.resize(2 * bytes);
  }
  if (words > words_.size()) [[unlikely]] {
    words_.resize(2 * words);
    if (track_offsets_) sources_.resize(2 * words);
  }
}

// Consumes up to a separator, so that no word spans two blocks and no state is carried between
// them. Consumes nothing if the first run is not plain ASCII or fills the block.
inline size_t Tokenizer::ReadAsciiBlock(std::string_view text, uint32_t offset) {
  ReserveCapacity();
  const char* bytes = text.data();
  std::array<char, AsciiBlock::kBytes> padded;
  if (text.size() < padded.size()) {
    padded.fill(' ');
    std::ranges::copy(text, padded.begin());
    bytes = padded.data();
  }
  const AsciiBlock block = AsciiBlock::Scan(bytes, &folded_[folded_size_]);

  const uint64_t alphanumerics = block.letters | block.digits;
  const uint64_t joiners = block.apostrophes | block.periods | block.signs;
  const uint64_t needs_unicode =
      block.non_ascii | (block.signs & block.letters << 1);  // Such as C++.
  const uint64_t separators = ~(alphanumerics | joiners) & MaskBelowLowestBit(needs_unicode);
  if (separators == 0) return 0;
  const int unread = std::countl_zero(separators);

  const uint64_t in_word = (alphanumerics | MaskEnclosed(block.apostrophes, alphanumerics) |
                            MaskEnclosed(block.periods, block.digits)) &
                           ~uint64_t{0} >> unread;
  uint64_t begins = in_word & ~(in_word << 1);
  uint64_t ends = ~in_word & in_word << 1;
  const auto base = static_cast<uint32_t>(folded_size_);
  ByteRange* word = &words_[word_count_];
  for (; begins != 0; begins &= begins - 1, ends &= ends - 1) {
    *word++ = {base + __builtin_ctzll(begins), base + __builtin_ctzll(ends)};
  }
  const size_t first = std::exchange(word_count_, word - words_.data());
  if (track_offsets_) {
    for (size_t i = first; i < word_count_; ++i) {
      sources_[i] = {words_[i].begin - base + offset, words_[i].end - base + offset};
    }
  }

  const size_t read = std::min(AsciiBlock::kBytes - unread, text.size());
  folded_size_ += read;
  return read;
}

size_t Tokenizer::ReadUnicodeRun(std::string_view text, uint32_t offset) {
  if (unicode_ == nullptr) unicode_ = std::make_unique<UnicodeTokenizer>(track_offsets_);
  return unicode_->ReadRun(text, [this, offset](const UnicodeTokenizer::Word& word) {
    ReserveCapacity();
    const auto begin = static_cast<uint32_t>(folded_size_);
    std::ranges::copy(word.text, &folded_[begin]);
    folded_size_ += word.text.size();
    const auto end = static_cast<uint32_t>(folded_size_);
    if (track_offsets_)
      sources_[word_count_] = {offset + word.source.begin, offset + word.source.end};
    if (word.ends_bigram && end - words_[word_count_ - 1].begin <= kMaxWordBytes) {
      ends_bigram_.resize(word_count_);
      ends_bigram_.push_back(1);
    }
    words_[word_count_++] = {begin, end};
  });
}

std::vector<std::string> SplitFoldedWords(std::string_view text) {
  std::vector<std::string> words;
  for (Tokenizer tokenizer; !text.empty();) {
    const Tokenizer::Batch batch = tokenizer.Read(text);
    for (size_t i = 0; i < batch.size(); ++i) words.emplace_back(batch[i]);
  }
  return words;
}

}  // namespace fieldstone
