#include "indexer/formats/string_util.h"

#include <unicode/ustring.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/hash.h"

namespace fieldstone::indexer {

bool IsUtf8(std::string_view text) {
  UErrorCode error = U_ZERO_ERROR;
  u_strFromUTF8(nullptr, 0, nullptr, text.data(), static_cast<int32_t>(text.size()), &error);
  return error != U_INVALID_CHAR_FOUND;
}

std::string TrimWhitespace(std::string_view text) {
  return std::string(absl::StripAsciiWhitespace({text.data(), text.size()}));
}

std::string ToLowerAscii(std::string_view text) {
  return absl::AsciiStrToLower({text.data(), text.size()});
}

bool EqualsIgnoreCase(std::string_view a, std::string_view b) {
  return absl::EqualsIgnoreCase({a.data(), a.size()}, {b.data(), b.size()});
}

std::string ComputeHexDigest(std::string_view text) {
  return absl::StrCat(absl::Hex(StableHash(text), absl::kZeroPad16));
}

std::string FormatFileError(std::string_view file, int64_t line, std::string_view cause) {
  std::string message(file);
  if (line > 0) message += ":" + std::to_string(line);
  return message.append(": ").append(cause);
}

}  // namespace fieldstone::indexer
