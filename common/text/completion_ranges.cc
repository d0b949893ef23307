#include "common/text/completion_ranges.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/text/code_points.h"
#include "common/text/icu_support.h"
#include "common/text/spelling_rules.h"

namespace fieldstone {
namespace {

// Hangul syllables are numbered by first consonant, then vowel, then last consonant, which is the
// order in which a keyboard builds them.
constexpr char32_t kFirstConsonant = 0x1100;
constexpr char32_t kConsonantCount = 19;
constexpr char32_t kFirstSyllable = 0xAC00;
constexpr char32_t kSyllablesPerVowel = 28;
constexpr char32_t kSyllablesPerConsonant = 21 * kSyllablesPerVowel;

CompletionRanges::Range MakeSyllableRange(char32_t first, char32_t count) {
  CompletionRanges::Range range;
  icu::UnicodeString(static_cast<UChar32>(first)).toUTF8String(range.first);
  icu::UnicodeString(static_cast<UChar32>(first + count)).toUTF8String(range.end);
  return range;
}

// The byte 0xff never occurs in UTF-8, so it sorts after every continuation of `start`.
CompletionRanges::Range MakePrefixRange(const std::string& start) {
  return {start, start + '\xff'};
}

}  // namespace

CompletionRanges::CompletionRanges(std::string_view prefix, const Language& language) {
  const std::string start(language.spelling().StripClitics(prefix));
  ranges_.push_back(MakePrefixRange(start));
  for (const std::string& elision : language.spelling().elisions())
    ranges_.push_back(MakePrefixRange(absl::StrCat(elision, "'", start)));
  const char32_t consonant = CodePointAt(prefix, 0) - kFirstConsonant;
  const char32_t syllable = CodePointAt(prefix, 0) - kFirstSyllable;
  if (consonant < kConsonantCount)
    ranges_.push_back(MakeSyllableRange(kFirstSyllable + consonant * kSyllablesPerConsonant,
                                        kSyllablesPerConsonant));
  if (syllable < kConsonantCount * kSyllablesPerConsonant && syllable % kSyllablesPerVowel == 0) {
    ranges_.push_back(MakeSyllableRange(kFirstSyllable + syllable, kSyllablesPerVowel));
  }
}

bool CompletionRanges::Contains(std::string_view word) const {
  return std::ranges::any_of(
      ranges_, [word](const Range& range) { return word >= range.first && word < range.end; });
}

}  // namespace fieldstone
