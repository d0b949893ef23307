#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace fieldstone::indexer {

// Accumulates and normalizes the text of one block element, such as a paragraph or a heading. Not
// thread-safe.
class BlockText {
 public:
  // Appends `text`. If `is_code`, its dollar signs are not TeX math delimiters.
  void Add(std::string_view text, bool is_code);

  // Returns the text with whitespace collapsed and TeX math removed, and resets the object.
  std::string Take();

 private:
  void RemoveMath();

  std::string text_;
  std::vector<size_t> dollar_offsets_;  // The offsets in text_ of dollar signs outside code.
};

}  // namespace fieldstone::indexer
