#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

// Converts Markdown to HTML, so that both formats share one text extractor.
namespace fieldstone::indexer {

// The parser's memory use can reach 100 times the input size.
inline constexpr size_t kMaxMarkdownBytes = size_t{4} << 20;

// Converts CommonMark, with GitHub's tables and task lists, to the subset of HTML that
// ExtractHtmlText() needs. Returns INVALID_ARGUMENT if `markdown` exceeds kMaxMarkdownBytes, nests
// too deeply, or expands to over 16 times its size plus 1 MiB.
absl::StatusOr<std::string> ConvertMarkdownToHtml(std::string_view markdown);

}  // namespace fieldstone::indexer
