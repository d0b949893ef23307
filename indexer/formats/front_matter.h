#pragma once

#include <cstddef>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/base/json_object.h"

// Parses the metadata block at the start of a Markdown or HTML page.
namespace fieldstone::indexer {

// Applies both to the text of the block, and to what its YAML aliases expand to.
inline constexpr size_t kMaxFrontMatterBytes = size_t{256} << 10;

// Removes front matter from the start of `page`, whose lines end in LF, and returns its keys: YAML
// between lines of "---", TOML between lines of "+++", or JSON from a line "{" to a line "}". An
// opening "---" may name the language, as in "---json". Dates become strings. Returns an empty
// object if there is none, and INVALID_ARGUMENT if it is malformed or past a limit.
absl::StatusOr<JsonObject> TakeFrontMatter(std::string_view& page);

}  // namespace fieldstone::indexer
