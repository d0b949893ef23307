#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace fieldstone {

// Returns `count` concatenated copies of `text`.
inline std::string Repeat(std::string_view text, size_t count) {
  std::string repeated;
  for (size_t i = 0; i < count; ++i) repeated += text;
  return repeated;
}

}  // namespace fieldstone
