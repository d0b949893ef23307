#pragma once

#include <string>
#include <string_view>

// A hit's sort key concatenates its sortable values in an order-preserving encoding, so that keys
// compare bytewise as the hits do. An empty value means missing, and sorts last in either
// direction.
namespace fieldstone {

inline void AppendSortValue(std::string_view value, bool descending, std::string& key) {
  key += value.empty() ? '\2' : '\1';
  if (value.empty()) return;
  const auto append = [&](char byte) { key += descending ? static_cast<char>(~byte) : byte; };
  // Two zero bytes terminate a value, so that it sorts before any value that it is a prefix of.
  for (const char byte : value) {
    append(byte);
    if (byte == 0) append(1);
  }
  append(0);
  append(0);
}

// Removes the first value from `key` and returns it.
inline std::string ConsumeSortValue(std::string_view& key, bool descending) {
  const auto take = [&](bool inverted) -> char {
    if (key.empty()) return 0;
    const char byte = key.front();
    key.remove_prefix(1);
    return inverted ? static_cast<char>(~byte) : byte;
  };
  std::string value;
  if (take(false) != '\1') return value;
  for (char byte = 0; (byte = take(descending)) != 0 || take(descending) != 0;) value += byte;
  return value;
}

}  // namespace fieldstone
