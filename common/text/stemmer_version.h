#pragma once

#include <string>

namespace fieldstone {

// Returns the stemmer's component of the analyzer version, given the null-terminated `algorithms`
// of sb_stemmer_list(). libstemmer does not report its version, but each release that changed stems
// (3.0, 3.1 and 3.2) also added algorithms, so their count identifies it. The result is empty for
// 2.2, which wrote the indexes whose version lacks this component.
inline std::string FormatStemmerVersion(const char* const* algorithms) {
  constexpr int kSnowball22AlgorithmCount = 29;
  int count = 0;
  while (algorithms[count] != nullptr) ++count;
  return count == kSnowball22AlgorithmCount ? "" : "/stemmers-" + std::to_string(count);
}

}  // namespace fieldstone
