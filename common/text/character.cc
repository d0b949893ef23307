#include "common/text/character.h"

#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>

#include <string>

#include "common/text/folding.h"
#include "common/text/icu_support.h"

namespace fieldstone {
namespace {

using Kind = Character::Kind;

// Returns the ASCII form of the joiner `c`, or 0 if `c` is not a joiner.
char16_t ToAsciiJoiner(UChar32 c) {
  switch (c) {
    case u'\'':
    case u'’':
    case u'‘':
    case u'‛':
    case u'ʼ':
    case u'ʻ':
    case u'´':
    case u'′':
    case u'＇':
      return '\'';
    case u'.':
    case u'．':
      return '.';
    case u'+':
    case u'＋':
      return '+';
    case u'#':
    case u'＃':
      return '#';
    default:
      return 0;
  }
}

bool IsEmoji(UChar32 c) {
  if (c == u'©' || c == u'®' || c == u'™') return false;
  return IsRegionalIndicator(c) || u_hasBinaryProperty(c, UCHAR_EXTENDED_PICTOGRAPHIC);
}

Kind ClassifyLetter(UChar32 c) {
  const bool hangul_syllable = c >= 0xAC00 && c <= 0xD7A3;
  if (hangul_syllable || uscript_hasScript(c, USCRIPT_HAN) ||
      uscript_hasScript(c, USCRIPT_HIRAGANA) || uscript_hasScript(c, USCRIPT_KATAKANA)) {
    return Kind::kIdeograph;
  }
  const bool unspaced = u_getIntPropertyValue(c, UCHAR_LINE_BREAK) == U_LB_COMPLEX_CONTEXT;
  return unspaced ? Kind::kUnspaced : Kind::kLetter;
}

Kind ClassifyCodePoint(UChar32 c) {
  if (c == 0x200B) return Kind::kSeparator;  // The zero-width space is still a space.
  if (u_hasBinaryProperty(c, UCHAR_DEFAULT_IGNORABLE_CODE_POINT)) return Kind::kInvisible;
  const uint32_t category = U_GET_GC_MASK(c);
  if ((category & (U_GC_L_MASK | U_GC_NL_MASK)) != 0) return ClassifyLetter(c);
  if ((category & U_GC_M_MASK) != 0) return Kind::kMark;
  if ((category & U_GC_N_MASK) != 0) {
    // Folded, "3½" would read as 31 and 2.
    const bool fraction = u_getIntPropertyValue(c, UCHAR_DECOMPOSITION_TYPE) == U_DT_FRACTION;
    return fraction ? Kind::kSeparator : Kind::kDigit;
  }
  return IsEmoji(c) ? Kind::kEmoji : Kind::kSeparator;
}

bool IsCombining(UChar32 c, Kind kind) {
  if ((kind == Kind::kLetter || kind == Kind::kMark) && FoldsToOptionalMark(c)) return true;
  return !icu::Normalizer2::getNFKCCasefoldInstance(IcuMustSucceed())->hasBoundaryBefore(c);
}

}  // namespace

constinit std::array<std::atomic<Character>, 0x10000> Character::cache_{};

Character Character::ComputeProperties(char32_t c) {
  const auto code = static_cast<UChar32>(c);
  if (const char16_t joiner = ToAsciiJoiner(code); joiner != 0)
    return {Kind::kJoiner, false, joiner};
  const Kind kind = ClassifyCodePoint(code);
  Character character{kind, IsCombining(code, kind), 0};
  if (c < cache_.size() && !character.is_combining && character.kind != Kind::kMark) {
    const std::u32string folded = FoldText({&c, 1});
    if (folded.size() == 1 && folded[0] < cache_.size()) {
      character.folded = static_cast<char16_t>(folded[0]);
    }
  }
  return character;
}

}  // namespace fieldstone
