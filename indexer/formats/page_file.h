#pragma once

#include <cstddef>

#include "absl/status/statusor.h"
#include "common/base/json_object.h"
#include "indexer/formats/input_file.h"
#include "indexer/formats/read_options.h"

// Converts one HTML or Markdown file, a page, into one document.
namespace fieldstone::indexer {

// The size limit of a page, after decompression.
inline constexpr size_t kMaxPageBytes = size_t{32} << 20;

// The keys that ReadOptions::web adds. kLinksKey is an object that maps each canonical URL that the
// page links to, to the texts of those links.
inline constexpr char kUrlKey[] = "url";
inline constexpr char kAnchorKey[] = "anchor";
inline constexpr char kLinksKey[] = "_links";

inline std::string GetPageId(const Origin& origin) { return origin.id_prefix + origin.file; }

// Reads an HTML or Markdown file as a document: its id, the four standard fields, the keys of its
// front matter, its origin, and kUnpublishedKey if that applies. UpdateAnchors() sets the anchor
// later. Error messages begin with the file name. Thread-safe.
absl::StatusOr<JsonObject> ReadPage(const InputFile& input, const ReadOptions& options);

}  // namespace fieldstone::indexer
