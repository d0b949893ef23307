#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fieldstone {

// Computes the Damerau-Levenshtein distance (insertions, deletions, substitutions and adjacent
// transpositions) from one word to many others. Rows are reused between consecutive words with a
// common prefix, so scanning a sorted list costs about as much as traversing a trie. Not
// thread-safe.
class EditDistance {
 public:
  static constexpr int kMaxEdits = 2;

  // `word` is UTF-8. A lower `max_edits` is faster.
  explicit EditDistance(std::string_view word, int max_edits = kMaxEdits);

  // The largest distance that is corrected: 0 for a word of under three characters or with a digit,
  // and 2 from six characters on.
  int max_edits() const { return max_edits_; }

  // Returns the distance to `other`. Any distance above max_edits() may be returned as max_edits()
  // + 1. The first `shared_bytes` of `other` must equal those of the previous call's word.
  int GetDistanceTo(std::string_view other, size_t shared_bytes = 0) {
    return shared_bytes >= rejected_prefix_bytes_ ? max_edits_ + 1
                                                  : ComputeDistance(other, shared_bytes);
  }

  // No word that shares a prefix of this length with the previous word is within max_edits().
  size_t rejected_prefix_bytes() const { return rejected_prefix_bytes_; }

 private:
  int ComputeDistance(std::string_view other, size_t shared_bytes);
  // Appends the row for `character`, and returns its minimum.
  int AddRow(char32_t character);

  std::u32string word_;
  int max_edits_;
  // The characters of the other word that have rows, and the end offset of each in bytes.
  std::u32string other_;
  std::vector<size_t> ends_;
  // Row i holds the distances from the first i characters of `other_` to each prefix of `word_`.
  // Only cells within max_edits() of the diagonal are computed; the others stay above max_edits().
  std::vector<uint16_t> rows_;
  size_t rejected_prefix_bytes_ = SIZE_MAX;
};

}  // namespace fieldstone
