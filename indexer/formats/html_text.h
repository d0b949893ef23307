#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace fieldstone::indexer {

inline constexpr size_t kMaxElementDepth = 1000;
inline constexpr int kMaxTagAttributes = 1000;

struct Link {
  std::string target;  // The href attribute, unresolved.
  std::string text;
};

// The content and metadata extracted from an HTML page. Whitespace is collapsed.
struct HtmlText {
  // These come from the <head> element.
  std::string title;
  std::string description;
  std::string keywords;
  std::string base_url;
  // The contents of the robots <meta> elements, joined by commas.
  std::string robots;
  // The content of the first refresh <meta> element, such as "0; url=new.html".
  std::string refresh;
  bool refresh_in_noscript = false;

  // The content's first <h1>, or else a heading that opens it. It is in `headings` too.
  std::string main_heading;
  std::vector<std::string> headings;
  // The first paragraph outside a list, table or quotation. It is in `body` too.
  std::string first_paragraph;
  // A line for each block, without the headings.
  std::string body;
  std::vector<Link> links;
};

// Extracts the text of UTF-8 `html`, however malformed, without navigation, scripts, math and code
// blocks. Builds no DOM. Returns INVALID_ARGUMENT past kMaxElementDepth or kMaxTagAttributes.
// Thread-safe.
absl::StatusOr<HtmlText> ExtractHtmlText(std::string_view html);

// Returns the encoding that the start of `html` declares, or an empty string.
std::string FindDeclaredEncoding(std::string_view html);

}  // namespace fieldstone::indexer
