#include "common/query/passage.h"

#include <unicode/uchar.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "common/text/character.h"
#include "common/text/code_points.h"
#include "common/text/grapheme_boundaries.h"
#include "common/text/word_locator.h"

namespace fieldstone {
namespace {

bool IsSpace(char32_t c) {
  return c < 0x80 ? absl::ascii_isspace(c) : u_isUWhiteSpace(static_cast<UChar32>(c)) != 0;
}

bool IsIdeograph(char32_t c) {
  return c >= 0x80 && Character::Lookup(c).kind == Character::Kind::kIdeograph;
}

bool IsOneOf(char32_t c, std::u32string_view choices) {
  return choices.find(c) != std::u32string_view::npos;
}

class PassageBoundaryFinder {
 public:
  PassageBoundaryFinder(std::string_view text, ByteRange bounds, size_t max_length)
      : text_(text), bounds_(bounds), max_length_(max_length), graphemes_(text) {}

  ByteRange Select(ByteRange core) {
    const size_t length = CountCodePoints(text_.substr(core.begin, core.end - core.begin));
    if (length > max_length_)
      return MakeByteRange(core.begin, graphemes_.Floor(GetMaxEnd(core.begin)));
    const size_t begin = graphemes_.Ceil(FindBegin(core, max_length_ - length));
    return MakeByteRange(begin, graphemes_.Floor(FindEnd(begin, core.end)));
  }

 private:
  size_t FindBegin(ByteRange core, size_t slack) const {
    const auto sentence = FindLast(StepBackInBounds(core.begin, slack), core.begin,
                                   &PassageBoundaryFinder::BeginsSentence);
    if (GetMaxEnd(core.begin) < bounds_.end) {
      return sentence ? *sentence
                      : FindFirstWord(StepBackInBounds(core.begin, slack / 3), core.begin);
    }
    // Near the end of `bounds_`, the length that cannot follow the core is used before it.
    const size_t earliest = StepBackInBounds(bounds_.end, max_length_);
    if (!sentence) return FindFirstWord(earliest, core.begin);
    return FindFirst(earliest, core.begin, &PassageBoundaryFinder::BeginsSentence)
        .value_or(*sentence);
  }

  size_t FindEnd(size_t begin, size_t core_end) const {
    const size_t limit = GetMaxEnd(begin);
    if (const auto end = FindLast(core_end, limit, &PassageBoundaryFinder::EndsWord);
        end && *end > begin)
      return *end;
    const std::vector<ByteRange> words = LocateWordsInRange(core_end, limit);
    if (words.size() > 1) return words[words.size() - 2].end;  // The last may be truncated.
    return core_end > begin ? core_end : limit;
  }

  size_t FindFirstWord(size_t from, size_t core_begin) const {
    if (const auto begin = FindFirst(from, core_begin, &PassageBoundaryFinder::BeginsWord))
      return *begin;
    const std::vector<ByteRange> words = LocateWordsInRange(from, core_begin);
    return words.size() > 1 ? words[1].begin : core_begin;  // The first may be truncated.
  }

  // For text without spaces, such as Thai or a long URL.
  std::vector<ByteRange> LocateWordsInRange(size_t from, size_t to) const {
    std::vector<ByteRange> words;
    LocateWords(text_.substr(from, to - from), Language::None(), [&](const LocatedWord& word) {
      words.push_back(MakeByteRange(from + word.begin, from + word.end));
    });
    return words;
  }

  bool BeginsWord(size_t offset) const {
    if (offset == text_.size()) return false;
    const char32_t c = CodePointAt(text_, offset);
    return !IsSpace(c) &&
           (offset == 0 || IsIdeograph(c) || IsSpace(CodePointBefore(text_, offset)));
  }

  bool EndsWord(size_t offset) const {
    if (offset == 0 || IsSpace(CodePointBefore(text_, offset))) return false;
    if (offset == text_.size()) return true;
    const char32_t next = CodePointAt(text_, offset);
    return IsSpace(next) || IsIdeograph(next);
  }

  bool BeginsSentence(size_t offset) const {
    if (!BeginsWord(offset)) return false;
    const bool lower_case = absl::ascii_islower(text_[offset]);  // As after "e.g."
    // Without a limit, a long run of spaces and quotes would be rescanned from each of its quotes.
    constexpr int kMaxGapLength = 256;
    for (int gap = 0; offset > 0 && gap < kMaxGapLength; ++gap, offset = StepBack(text_, offset)) {
      const char32_t c = CodePointBefore(text_, offset);
      if (c == '\n') return true;
      if (IsSpace(c) || IsOneOf(c, U"\")”’»」")) continue;
      return !lower_case && IsOneOf(c, U".!?。！？।؟");
    }
    return true;
  }

  // These return the first and the last offset in [from, to] that satisfies `predicate`.
  using Predicate = bool (PassageBoundaryFinder::*)(size_t) const;

  std::optional<size_t> FindFirst(size_t from, size_t to, Predicate predicate) const {
    for (size_t offset = from; offset <= to; offset = StepForward(text_, offset)) {
      if ((this->*predicate)(offset)) return offset;
      if (offset == to) break;
    }
    return std::nullopt;
  }

  std::optional<size_t> FindLast(size_t from, size_t to, Predicate predicate) const {
    for (size_t offset = to; offset >= from; offset = StepBack(text_, offset)) {
      if ((this->*predicate)(offset)) return offset;
      if (offset == from) break;
    }
    return std::nullopt;
  }

  // Returns the maximum end offset of a passage that starts at `begin`.
  size_t GetMaxEnd(size_t begin) const {
    return StepForward(text_.substr(0, bounds_.end), begin, max_length_);
  }

  size_t StepBackInBounds(size_t from, size_t code_points) const {
    return bounds_.begin + StepBack(text_.substr(bounds_.begin), from - bounds_.begin, code_points);
  }

  std::string_view text_;
  ByteRange bounds_;
  size_t max_length_;
  GraphemeBoundaries graphemes_;
};

}  // namespace

ByteRange SelectPassage(std::string_view text, ByteRange core, ByteRange bounds,
                        size_t max_length) {
  return PassageBoundaryFinder(text, bounds, max_length).Select(core);
}

}  // namespace fieldstone
