#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "common/text/word.h"

namespace fieldstone {

// A hash map from words to four-byte values. A short word and its value share a 16-byte slot of
// an open-addressed table, so finding one touches a single cache line, which can be prefetched.
template <typename Value>
class WordMap {
 public:
  void Prefetch(ShortWord word) const { __builtin_prefetch(&slots_[GetHomeSlot(word)]); }

  // Returns the value of a word, first storing `make_value()` if it has none. `make_value` must not
  // use the map.
  template <typename Make>
  Value FindOrAdd(ShortWord word, Make make_value) {
    const Slot& slot = Probe(word);
    if (slot.word == word) [[likely]] {
      return slot.value;
    }
    return Add(word, make_value());
  }

  template <typename Make>
  Value FindOrAdd(std::string_view word, Make make_value) {
    if (word.size() <= ShortWord::kMaxBytes) return FindOrAdd(ShortWord::From(word), make_value);
    const auto [entry, added] =
        long_words_.try_emplace(absl::string_view(word.data(), word.size()));
    if (added) entry->second = make_value();
    return entry->second;
  }

 private:
  struct alignas(16) Slot {
    ShortWord word;
    Value value;
  };
  static_assert(sizeof(Slot) == 16);

  static constexpr int kInitialIndexBits = 6;

  size_t GetHomeSlot(ShortWord word) const { return word.Hash() >> shift_; }

  // Returns the slot that holds `word`, or the empty slot where it would be inserted.
  Slot& Probe(ShortWord word) {
    size_t i = GetHomeSlot(word);
    while (slots_[i].word != word && !slots_[i].word.empty()) i = (i + 1) & (slots_.size() - 1);
    return slots_[i];
  }

  [[gnu::noinline]] Value Add(ShortWord word, Value value) {
    // The load factor is at most 1/3, since each lookup of a displaced word mispredicts a branch.
    if (++short_word_count_ > slots_.size() / 3) Grow();
    Probe(word) = {word, value};
    return value;
  }

  // A home slot is the high bits of the hash, so this reads and writes both tables sequentially.
  void Grow() {
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
    --shift_;
    for (const Slot& slot : old) {
      if (!slot.word.empty()) Probe(slot.word) = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(size_t{1} << kInitialIndexBits);
  int shift_ = 64 - kInitialIndexBits;
  size_t short_word_count_ = 0;
  absl::flat_hash_map<std::string, Value> long_words_;
};

}  // namespace fieldstone
