#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fieldstone {

// Stores many short strings in one buffer, indexed from 0. Add() and Clear() invalidate views.
class StringList {
 public:
  uint32_t size() const { return static_cast<uint32_t>(offsets_.size() - 1); }
  std::string_view operator[](uint32_t index) const {
    return {bytes_.data() + offsets_[index], offsets_[index + 1] - offsets_[index]};
  }

  // Returns the index of the new string.
  uint32_t Add(std::string_view text) {
    bytes_.append(text);
    offsets_.push_back(bytes_.size());
    return size() - 1;
  }

  void Clear() {
    bytes_.clear();
    offsets_.resize(1);
  }

 private:
  std::string bytes_;
  std::vector<size_t> offsets_ = {0};
};

// Returns the indexes in [0, count), sorted bytewise by get_text(index), and ties by index.
template <typename GetText>
std::vector<uint32_t> SortIndexesByBytes(uint32_t count, const GetText& get_text) {
  // The first eight bytes decide most comparisons, without loading the strings.
  std::vector<std::pair<uint64_t, uint32_t>> keyed(count);
  for (uint32_t index = 0; index < count; ++index) {
    uint64_t prefix = 0;
    get_text(index).copy(reinterpret_cast<char*>(&prefix), sizeof(prefix));
    keyed[index] = {__builtin_bswap64(prefix), index};
  }
  std::ranges::sort(keyed, [&](const auto& a, const auto& b) {
    if (a.first != b.first) return a.first < b.first;
    const int order = get_text(a.second).compare(get_text(b.second));
    return order != 0 ? order < 0 : a.second < b.second;
  });
  std::vector<uint32_t> indexes(count);
  std::ranges::transform(keyed, indexes.begin(), [](const auto& item) { return item.second; });
  return indexes;
}

}  // namespace fieldstone
