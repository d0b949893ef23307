#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace fieldstone {

// The properties of a Unicode code point that tokenization depends on.
struct alignas(4) Character {
  enum class Kind : uint8_t {
    kUnknown,  // Never returned.
    kSeparator,
    kInvisible,
    kLetter,
    kDigit,
    kMark,
    kJoiner,     // Part of a word only in some contexts: ' . + #
    kIdeograph,  // A word by itself.
    kUnspaced,   // A letter of a script that is segmented by dictionary.
    kEmoji,
  };

  // Returns the properties of `c`, which are cached for the Basic Multilingual Plane. Thread-safe.
  static Character Lookup(char32_t c) {
    if (c >= cache_.size()) return ComputeProperties(c);
    Character character = cache_[c].load(std::memory_order_relaxed);
    if (character.kind == Kind::kUnknown) [[unlikely]] {
      character = ComputeProperties(c);
      cache_[c].store(character, std::memory_order_relaxed);
    }
    return character;
  }

  Kind kind;
  // Whether it can combine with, or be reordered around, the character before it.
  bool is_combining;
  // The result of FoldText() if that is one character in every context, and otherwise 0. A joiner
  // always folds to one ASCII character.
  char16_t folded;

 private:
  static Character ComputeProperties(char32_t c);

  static std::array<std::atomic<Character>, 0x10000> cache_;
};

// Two regional indicators form a flag emoji.
inline bool IsRegionalIndicator(char32_t c) { return c >= 0x1F1E6 && c <= 0x1F1FF; }

}  // namespace fieldstone
