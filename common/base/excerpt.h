#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "common/base/utf8.h"

namespace fieldstone {

// Returns at most the first 64 bytes of UTF-8 `text` in single quotes, for an error message.
inline std::string QuoteExcerpt(std::string_view text) {
  constexpr size_t kMaxBytes = 64;
  const size_t size = TruncateUtf8(text, kMaxBytes).size();
  return absl::StrCat("'", std::string(text.substr(0, size)), size < text.size() ? "...'" : "'");
}

}  // namespace fieldstone
