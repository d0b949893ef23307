#include "common/text/folding.h"

#include <unicode/locid.h>
#include <unicode/normalizer2.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <cstdint>

#include "common/text/icu_support.h"

namespace fieldstone {
namespace {

struct CodeUnitRange {
  char16_t first;
  char16_t last;
};

// Marks that are optional in their scripts, and that folding removes.
constexpr CodeUnitRange kOptionalMarks[] = {
    {0x0300, 0x036F},  // The accents of Latin, Greek and Cyrillic.
    {0x0483, 0x0489},  // Church Slavonic marks.
    {0x0591, 0x05C7},  // Hebrew points.
    {0x0640, 0x0640},  // The Arabic tatweel.
    {0x064B, 0x0652},  // Arabic short vowels.
    {0x1AB0, 0x1AFF},  // More accents.
    {0x1DC0, 0x1DFF},  // More accents.
    {0x20D0, 0x20FF},  // Marks for symbols, such as the keycap.
    {0xFE20, 0xFE2F},  // Half marks.
};

bool IsOptionalMark(char16_t c) {
  return c >= kOptionalMarks[0].first &&
         std::ranges::any_of(kOptionalMarks, [c](CodeUnitRange range) {
           return c >= range.first && c <= range.last;
         });
}

// Returns the ASCII spelling of a Latin letter that Unicode does not decompose, or an empty string
// for any other `c`.
std::u16string_view GetAsciiSpelling(char16_t c) {
  switch (c) {
    case u'æ':
      return u"ae";
    case u'ð':
    case u'đ':
      return u"d";
    case u'ħ':
      return u"h";
    case u'ı':
      return u"i";
    case u'ł':
      return u"l";
    case u'ø':
      return u"o";
    case u'œ':
      return u"oe";
    case u'þ':
      return u"th";
    default:
      return {};
  }
}

// Compatibility folding splits the Thai and Lao vowel "am" in two, but the word-break dictionaries
// use the composed form. Returns the vowel that `first` and `second` compose, or 0.
char16_t JoinVowelAm(char16_t first, char16_t second) {
  if (first == 0x0E4D && second == 0x0E32) return 0x0E33;
  if (first == 0x0ECD && second == 0x0EB2) return 0x0EB3;
  return 0;
}

// Every character concerned is one UTF-16 unit, so surrogates pass through untouched.
icu::UnicodeString StripAccents(const icu::UnicodeString& decomposed) {
  icu::UnicodeString plain;
  for (int32_t i = 0; i < decomposed.length(); ++i) {
    const char16_t c = decomposed[i];
    if (const std::u16string_view spelling = GetAsciiSpelling(c); !spelling.empty()) {
      plain.append(spelling.data(), static_cast<int32_t>(spelling.size()));
    } else if (const char16_t vowel = JoinVowelAm(c, decomposed[i + 1]); vowel != 0) {
      plain.append(vowel);
      ++i;
    } else if (!IsOptionalMark(c)) {
      plain.append(c);
    }
  }
  return plain;
}

icu::UnicodeString Fold(const icu::UnicodeString& text) {
  using icu::Normalizer2;
  static const Normalizer2& case_fold = *Normalizer2::getNFKCCasefoldInstance(IcuMustSucceed());
  static const Normalizer2& decompose = *Normalizer2::getNFDInstance(IcuMustSucceed());
  static const Normalizer2& compose = *Normalizer2::getNFCInstance(IcuMustSucceed());

  IcuMustSucceed status;
  const icu::UnicodeString lowered = case_fold.normalize(text, status);
  return compose.normalize(StripAccents(decompose.normalize(lowered, status)), status);
}

}  // namespace

std::u32string FoldText(std::u32string_view text) {
  const icu::UnicodeString plain = Fold(ToUtf16(text));
  std::u32string folded(plain.countChar32(), 0);
  plain.toUTF32(reinterpret_cast<UChar32*>(folded.data()), static_cast<int32_t>(folded.size()),
                IcuMustSucceed());
  return folded;
}

bool FoldsToOptionalMark(char32_t c) {
  icu::UnicodeString parts;
  const auto code = static_cast<UChar32>(c);
  if (icu::Normalizer2::getNFKDInstance(IcuMustSucceed())->getDecomposition(code, parts) == 0)
    parts = code;
  return IsOptionalMark(parts[0]);
}

std::string ToLowerCase(std::string_view text) {
  std::string lower;
  icu::UnicodeString::fromUTF8({text.data(), static_cast<int32_t>(text.size())})
      .toLower(icu::Locale::getRoot())
      .toUTF8String(lower);
  return lower;
}

std::string FoldUtf8(std::string_view text) {
  std::string folded;
  Fold(icu::UnicodeString::fromUTF8(text)).toUTF8String(folded);
  return folded;
}

}  // namespace fieldstone
