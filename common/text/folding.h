#pragma once

#include <string>
#include <string_view>

namespace fieldstone {

// Applies case, width and accent folding, and returns Normalization Form C. Marks that distinguish
// words, as in Indic scripts, Thai and kana, are kept.
std::u32string FoldText(std::u32string_view text);
std::string FoldUtf8(std::string_view text);
// Whether the decomposition of `c` starts with a mark that folding removes, which makes the marks
// before and after `c` adjacent.
bool FoldsToOptionalMark(char32_t c);
// Lowercases `text` without other folding, for display.
std::string ToLowerCase(std::string_view text);

}  // namespace fieldstone
