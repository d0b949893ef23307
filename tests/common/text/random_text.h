#pragma once

#include <unicode/brkiter.h>
#include <unicode/utext.h>

#include <cstddef>
#include <cstdint>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/text/icu_support.h"
#include "tests/support/repeat.h"

namespace fieldstone {

// Returns text that is hard to tokenize: ASCII for an even `seed`, and mixed scripts for an odd
// one. Unless `valid`, it also contains invalid UTF-8.
inline std::string MakeRandomText(uint32_t seed, bool valid) {
  static const std::vector<std::string> kCommon = {"a", "Z", "c", "word", "0", "9", " ", " ", "'",
                                                   ".", "+", "#", "@",    "[", "`", "{", "/", ":"};
  static const std::vector<std::string> kRare = {
      "é",      "’",      "\u0301",     "\u00AD", "猫",
      "图书",   "🦉",     "🇫",          "ไทย",    "\u0E4D\u0E32",
      "ß",      "ﬁ",      "㍿",         "ｶﾞ",     "\u1112\u1161",
      "क्षि",    "\u200D", "👩\u200D🚀", "🏽",     "\uFE0F",
      "\u0600", "\u0640", "\r\n",       "。",     Repeat("x", 60)};
  static const std::vector<std::string> kInvalidUtf8 = {"\xFF", "\xE2\x80", "\x80"};
  std::mt19937 random(seed);
  const uint32_t rarity = seed % 4 == 1 ? 16 : 2;
  std::string text;
  for (size_t size = random() % (seed % 7 == 0 ? 4000 : 200); text.size() < size;) {
    const auto& pieces = seed % 2 == 1 && random() % rarity == 0 ? kRare : kCommon;
    text += pieces[random() % pieces.size()];
    if (valid) continue;
    if (random() % 64 == 0) text += static_cast<char>(random());
    if (random() % 128 == 0) text += kInvalidUtf8[random() % kInvalidUtf8.size()];
  }
  return text;
}

// Returns the grapheme cluster boundaries of `text`, computed directly with ICU.
inline std::set<size_t> FindClusterBoundaries(std::string_view text) {
  static icu::BreakIterator* const kClusters =
      icu::BreakIterator::createCharacterInstance(icu::Locale::getRoot(), IcuMustSucceed());
  const icu::LocalUTextPointer utf8(
      utext_openUTF8(nullptr, text.data(), static_cast<int64_t>(text.size()), IcuMustSucceed()));
  kClusters->setText(utf8.getAlias(), IcuMustSucceed());
  std::set<size_t> boundaries;
  for (int32_t offset = 0; offset != icu::BreakIterator::DONE; offset = kClusters->next())
    boundaries.insert(offset);
  return boundaries;
}

}  // namespace fieldstone
