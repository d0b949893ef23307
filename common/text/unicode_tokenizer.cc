#include "common/text/unicode_tokenizer.h"

#include <unicode/locid.h>
#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "common/text/character.h"
#include "common/text/code_points.h"
#include "common/text/folding.h"
#include "common/text/icu_support.h"
#include "common/text/word.h"

namespace fieldstone {
namespace {

using Kind = Character::Kind;

// A run without a separator is split at this size, which bounds the buffers.
constexpr size_t kMaxRunBytes = size_t{256} << 10;
// Normalizing a stack of marks takes quadratic time. This is the limit of Unicode's stream-safe
// text format (UAX #15), which no language reaches.
constexpr int kMaxStackedMarks = 30;

// Returns the emoji that `text` begins with.
std::string_view GetLeadingEmoji(std::string_view text) {
  size_t size = 0;
  if (IsRegionalIndicator(DecodeCodePoint(text, size)) && size < text.size()) {
    if (size_t pair_size = size; IsRegionalIndicator(DecodeCodePoint(text, pair_size)))
      size = pair_size;
  }
  return text.substr(0, size);
}

Kind GetKindAt(std::u32string_view text, size_t i) {
  return i < text.size() ? Character::Lookup(text[i]).kind : Kind::kSeparator;
}

bool IsAlphanumeric(Kind kind) { return kind == Kind::kLetter || kind == Kind::kDigit; }

// Returns the length of the first character of `text` plus the marks and characters of `kind` that
// follow it.
size_t MeasureRun(std::u32string_view text, Kind kind) {
  size_t size = 1;
  while (GetKindAt(text, size) == kind || GetKindAt(text, size) == Kind::kMark) ++size;
  return size;
}

// Returns the length of the first word of `text`, which must start with a letter or a digit.
size_t MeasureWord(std::u32string_view text) {
  size_t size = 1;
  for (;; ++size) {
    const Kind kind = GetKindAt(text, size);
    if (IsAlphanumeric(kind) || kind == Kind::kMark) continue;
    if (kind != Kind::kJoiner) return size;
    const Kind next = GetKindAt(text, size + 1);
    if (text[size] == '\'' && IsAlphanumeric(next)) continue;
    if (text[size] != '.' || next != Kind::kDigit || GetKindAt(text, size - 1) != Kind::kDigit)
      break;
  }
  if (size == 1 && text[0] >= 'a' && text[0] <= 'z') {
    if (text.substr(1).starts_with(U"#")) return 2;
    if (text.substr(1).starts_with(U"++")) return 3;
  }
  return size;
}

// Whether folding may join `c` to the character before it.
bool FoldsWithPrevious(char32_t previous, char32_t c) {
  const Character character = Character::Lookup(c);
  const bool ends_vowel_am = previous == 0x0E4D || previous == 0x0ECD;
  return character.is_combining || character.kind == Kind::kMark || ends_vowel_am;
}

size_t GetFoldedSize(std::u32string_view cluster) {
  const bool simple = cluster.size() == 1 && Character::Lookup(cluster[0]).folded != 0;
  return simple ? 1 : FoldText(cluster).size();
}

}  // namespace

// The run is delimited before it is folded; otherwise "™" would become letters and join its word.
size_t UnicodeTokenizer::ReadRun(std::string_view text, WordSink sink) {
  run_.clear();
  sources_.clear();
  std::string_view emoji;
  bool folded = true;  // Most runs fold a character at a time.
  int stacked_marks = 0;
  size_t offset = 0;
  while (offset < std::min(text.size(), kMaxRunBytes)) {
    const size_t begin = offset;
    const char32_t c = DecodeCodePoint(text, offset);
    const Character character = Character::Lookup(c);
    if (character.kind == Kind::kInvisible) continue;
    if (character.kind == Kind::kSeparator) break;
    if (character.kind == Kind::kEmoji) {
      emoji = GetLeadingEmoji(text.substr(begin));
      offset = begin + emoji.size();
      break;
    }
    stacked_marks = character.is_combining ? stacked_marks + 1 : 0;
    if (stacked_marks > kMaxStackedMarks) continue;
    folded &= character.folded != 0;
    run_.push_back(character.folded != 0 ? character.folded : c);
    if (track_offsets_) sources_.push_back(MakeByteRange(begin, offset));
  }
  if (!folded) FoldRun();
  SplitRun(sink);
  if (!emoji.empty()) sink({emoji, MakeByteRange(offset - emoji.size(), offset), false});
  return offset;
}

// Each character that a cluster folds to gets the source range of the whole cluster.
void UnicodeTokenizer::FoldRun() {
  const std::u32string original = std::exchange(run_, FoldText(run_));
  if (!track_offsets_ || run_ == original) return;
  const std::vector<ByteRange> sources = std::exchange(sources_, {});
  for (size_t begin = 0, end = 0; begin < original.size(); begin = end) {
    ++end;
    while (end < original.size() && FoldsWithPrevious(original[end - 1], original[end])) ++end;
    sources_.insert(sources_.end(),
                    GetFoldedSize(std::u32string_view(original).substr(begin, end - begin)),
                    {sources[begin].begin, sources[end - 1].end});
  }
  sources_.resize(run_.size(), sources.back());
}

void UnicodeTokenizer::Emit(std::u32string_view word, bool ends_bigram, WordSink sink) const {
  std::array<char, kMaxWordBytes> bytes;
  size_t size = 0;
  for (const char32_t c : word) {
    if (size + U8_LENGTH(c) > bytes.size()) break;
    U8_APPEND_UNSAFE(bytes, size, c);
  }
  const size_t first = word.data() - run_.data();
  const ByteRange source =
      track_offsets_ ? ByteRange{sources_[first].begin, sources_[first + word.size() - 1].end}
                     : ByteRange{};
  sink({{bytes.data(), size}, source, ends_bigram});
}

void UnicodeTokenizer::SplitRun(WordSink sink) {
  std::u32string_view run = run_;
  Kind previous = Kind::kSeparator;
  while (!run.empty()) {
    const Kind kind = GetKindAt(run, 0);
    size_t size = 1;
    if (IsAlphanumeric(kind)) {
      size = MeasureWord(run);
      Emit(run.substr(0, size), /*ends_bigram=*/false, sink);
    } else if (kind == Kind::kIdeograph) {
      size = MeasureRun(run, Kind::kMark);
      Emit(run.substr(0, size), /*ends_bigram=*/previous == Kind::kIdeograph, sink);
    } else if (kind == Kind::kUnspaced) {
      size = MeasureRun(run, Kind::kUnspaced);
      SplitByDictionary(run.substr(0, size), sink);
    }
    run.remove_prefix(size);
    previous = kind;
  }
}

void UnicodeTokenizer::SplitByDictionary(std::u32string_view letters, WordSink sink) {
  if (dictionary_ == nullptr) {
    dictionary_.reset(
        icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), IcuMustSucceed()));
  }
  const icu::UnicodeString text = ToUtf16(letters);
  dictionary_->setText(text);
  for (int32_t begin = 0, end = dictionary_->next(); end != icu::BreakIterator::DONE;
       begin = end, end = dictionary_->next()) {
    const size_t size = text.countChar32(begin, end - begin);
    Emit(letters.substr(0, size), /*ends_bigram=*/false, sink);
    letters.remove_prefix(size);
  }
}

}  // namespace fieldstone
