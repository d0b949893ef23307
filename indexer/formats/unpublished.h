#pragma once

#include <optional>
#include <string_view>

#include "common/base/json_object.h"
#include "indexer/formats/html_text.h"

// Recognizes the pages that their authors keep out of search.
namespace fieldstone::indexer {

// The stored key of such a page, if it is indexed anyway. Its value is the reason: "draft",
// "noindex" or "redirect".
inline constexpr char kUnpublishedKey[] = "_unpublished";

// The reason why a page is unpublished, or nothing. `path` is relative to the indexed directory.
std::optional<std::string_view> FindUnpublishedReason(std::string_view path,
                                                      const JsonObject& front_matter,
                                                      const HtmlText& html);

// Whether a stored document is an unpublished page. Its front matter counts too, since earlier
// releases stored no kUnpublishedKey.
bool IsUnpublishedPage(const JsonObject& document);

}  // namespace fieldstone::indexer
