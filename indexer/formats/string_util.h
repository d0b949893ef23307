#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// String helpers of the readers. They take std::string_view, which this Abseil's functions do not.
namespace fieldstone::indexer {

bool IsUtf8(std::string_view text);

// These three handle only ASCII whitespace and letters.
std::string TrimWhitespace(std::string_view text);
std::string ToLowerAscii(std::string_view text);
bool EqualsIgnoreCase(std::string_view a, std::string_view b);

// Returns a hash of `text` as 16 hexadecimal digits, which are the same in every release.
std::string ComputeHexDigest(std::string_view text);

// Returns "file:line: cause", or "file: cause" for line 0.
std::string FormatFileError(std::string_view file, int64_t line, std::string_view cause);

}  // namespace fieldstone::indexer
