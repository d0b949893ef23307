#include "indexer/formats/block_text.h"

#include <utility>

#include "absl/strings/ascii.h"

namespace fieldstone::indexer {

void BlockText::Add(std::string_view text, bool is_code) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  for (const char c : text) {
    if (c == '$' && !is_code) dollar_offsets_.push_back(text_.size());
    const bool ends_no_break_space = c == kNoBreakSpace[1] && text_.ends_with(kNoBreakSpace[0]);
    if (ends_no_break_space) text_.pop_back();
    if (!ends_no_break_space && !absl::ascii_isspace(c)) {
      text_ += c;
    } else if (!text_.empty() && text_.back() != ' ') {
      text_ += ' ';
    }
  }
}

std::string BlockText::Take() {
  if (dollar_offsets_.size() > 1) RemoveMath();
  dollar_offsets_.clear();
  if (text_.ends_with(' ')) text_.pop_back();
  return std::exchange(text_, {});
}

// Inline math ($x$) has no space next to either delimiter and is not part of a word. That rule
// preserves "$5 to $10" and "$HOME/$USER".
void BlockText::RemoveMath() {
  const std::string text = std::exchange(text_, {});
  const auto is_double_dollar = [&](size_t i) {
    return i + 1 < dollar_offsets_.size() && dollar_offsets_[i + 1] == dollar_offsets_[i] + 1;
  };
  const auto is_inline = [&](size_t open, size_t close) {
    return close > open + 1 && text[open + 1] != ' ' && text[close - 1] != ' ' &&
           (open == 0 || !absl::ascii_isalnum(text[open - 1])) &&
           !absl::ascii_isalnum(text[close + 1]) && text[close + 1] != '(' &&
           text[close + 1] != '{' && text[close + 1] != '_';
  };
  size_t copied_end = 0;
  for (size_t i = 0; i + 1 < dollar_offsets_.size(); ++i) {
    const bool is_display = is_double_dollar(i) && is_double_dollar(i + 2);
    if (!is_display && !is_inline(dollar_offsets_[i], dollar_offsets_[i + 1])) continue;
    Add(text.substr(copied_end, dollar_offsets_[i] - copied_end) + " ", /*is_code=*/true);
    i += is_display ? 3 : 1;
    copied_end = dollar_offsets_[i] + 1;
  }
  Add(std::string_view(text).substr(copied_end), /*is_code=*/true);
}

}  // namespace fieldstone::indexer
