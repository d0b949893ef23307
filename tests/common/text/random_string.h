#pragma once

#include <cstddef>
#include <random>
#include <string>
#include <string_view>

namespace fieldstone {

// Returns up to `max_length` random bytes from `alphabet`.
inline std::string MakeRandomString(std::mt19937& random, std::string_view alphabet,
                                    size_t max_length) {
  std::string text(random() % (max_length + 1), ' ');
  for (char& c : text) c = alphabet[random() % alphabet.size()];
  return text;
}

}  // namespace fieldstone
