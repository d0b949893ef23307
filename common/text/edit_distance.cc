#include "common/text/edit_distance.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "common/text/code_points.h"

namespace fieldstone {

EditDistance::EditDistance(std::string_view word, int max_edits) {
  for (size_t offset = 0; offset < word.size();) word_ += DecodeCodePoint(word, offset);
  max_edits_ = std::ranges::any_of(word, absl::ascii_isdigit)
                   ? 0
                   : std::min(static_cast<int>(word_.size()) / 3, max_edits);
  rows_.resize(word_.size() + 1);
  std::iota(rows_.begin(), rows_.end(), 0);
}

int EditDistance::ComputeDistance(std::string_view other, size_t shared_bytes) {
  while (!ends_.empty() && ends_.back() > shared_bytes) {
    ends_.pop_back();
    other_.pop_back();
  }
  rejected_prefix_bytes_ = SIZE_MAX;
  for (size_t offset = ends_.empty() ? 0 : ends_.back(); offset < other.size();) {
    const int row_minimum = AddRow(DecodeCodePoint(other, offset));
    ends_.push_back(offset);
    if (row_minimum > max_edits_) {
      rejected_prefix_bytes_ = offset;
      return max_edits_ + 1;
    }
  }
  return rows_[(other_.size() + 1) * (word_.size() + 1) - 1];
}

int EditDistance::AddRow(char32_t character) {
  const size_t width = word_.size() + 1;
  const char32_t previous = other_.empty() ? 0 : other_.back();
  other_ += character;
  if (rows_.size() < (other_.size() + 1) * width)
    rows_.resize((other_.size() + 1) * width, max_edits_ + 1);
  uint16_t* const row = &rows_[other_.size() * width];
  const uint16_t* const above = row - width;
  int row_minimum = row[0] = other_.size();
  const size_t band = max_edits_;
  const size_t end = std::min(width, other_.size() + band + 1);
  for (size_t i = other_.size() > band ? other_.size() - band : 1; i < end; ++i) {
    int best = std::min(
        {above[i] + 1, row[i - 1] + 1, above[i - 1] + (word_[i - 1] == character ? 0 : 1)});
    if (i > 1 && previous == word_[i - 1] && character == word_[i - 2]) {
      best = std::min(best, (above - width)[i - 2] + 1);
    }
    row[i] = best;
    row_minimum = std::min(row_minimum, best);
  }
  return row_minimum;
}

}  // namespace fieldstone
