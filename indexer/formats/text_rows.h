#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/json_object.h"

// Helpers for reading files that have one short item per line, such as queries and judgments.
namespace fieldstone::indexer {

inline constexpr size_t kMaxRowBytes = size_t{1} << 20;

// Calls `visit` with each non-blank line of `path`. Stops at the first read error or error of
// `visit`, and adds the file name and line number to its message.
absl::Status ForEachLine(const std::string& path,
                         absl::FunctionRef<absl::Status(std::string_view)> visit);

// Splits `line` into at least one cell, each trimmed and with spreadsheet quoting removed.
std::vector<std::string> SplitAtTabs(std::string_view line);

// Whether `cell`, in lower case and without "_", "-" and spaces, is one of `names`.
bool IsColumnNamed(const std::string& cell, std::initializer_list<std::string_view> names);

// The index in `header` of the first of `names` that it has, compared as by IsColumnNamed().
std::optional<size_t> FindColumn(const std::vector<std::string>& header,
                                 std::initializer_list<std::string_view> names);

// Returns nullopt unless `line` is a JSON object.
std::optional<JsonObject> ParseJsonLine(std::string_view line);

// Returns the text of the first of `keys` that `object` has.
std::optional<std::string> FindFirstText(const JsonObject& object,
                                         std::initializer_list<std::string_view> keys);

}  // namespace fieldstone::indexer
