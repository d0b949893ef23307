#include "tools/static_export/character_table.h"

#include <unicode/uchar.h>

#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "common/base/json_object.h"
#include "common/text/character.h"
#include "common/text/folding.h"
#include "common/text/icu_support.h"

namespace fieldstone::static_search {
namespace {

char GetKindCode(Character::Kind kind) {
  switch (kind) {
    using enum Character::Kind;
    case kUnknown:
    case kSeparator:
      return 's';
    case kInvisible:
      return 'v';
    case kLetter:
      return 'l';
    case kDigit:
      return 'd';
    case kMark:
      return 'm';
    case kJoiner:
      return 'j';
    case kIdeograph:
      return 'i';
    case kUnspaced:
      return 'u';
    case kEmoji:
      return 'e';
  }
  return 's';
}

}  // namespace

std::string BuildCharacterTable() {
  std::string kinds;
  std::vector<int> lengths;
  std::vector<uint32_t> gaps;
  std::vector<std::string> folded;
  char32_t last_folded = 0;
  for (char32_t c = 0; c <= UCHAR_MAX_VALUE; ++c) {
    const Character character = Character::Lookup(c);
    const char kind = GetKindCode(character.kind);
    const char code = character.is_combining ? absl::ascii_toupper(kind) : kind;
    if (!kinds.ends_with(code)) {
      kinds += code;
      lengths.push_back(0);
    }
    ++lengths.back();

    if (kind == 's' || kind == 'v' || kind == 'e') continue;  // These are never folded.
    const std::u32string original(1, c);
    const std::u32string folded_text =
        character.folded != 0 ? std::u32string(1, character.folded) : FoldText(original);
    if (folded_text == original) continue;
    gaps.push_back(c - std::exchange(last_folded, c));
    ToUtf16(folded_text).toUTF8String(folded.emplace_back());
  }
  JsonObject table;
  table.Add("kinds", ToJsonString(kinds));
  table.Add("lengths", "[" + absl::StrJoin(lengths, ",") + "]");
  table.Add("gaps", "[" + absl::StrJoin(gaps, ",") + "]");
  table.Add("folded", ToJsonStringArray(folded));
  return table.ToJson();
}

}  // namespace fieldstone::static_search
