#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"

// The reserved key in which `fieldstone index` records the source of a document, so that `--sync`
// can find the document later. Its value is an object with the strings "source" and "file".
namespace fieldstone {

inline constexpr char kOriginKey[] = "_origin";

// Replaces an absolute path with a stable hash, and returns any other name unchanged.
std::string RedactAbsolutePath(std::string_view name);

// False only if `json` has no origin key. Does not parse.
bool MayHaveOrigin(std::string_view json);

// Whether the last key of `json` is a valid origin, written as `fieldstone index` writes it. Does
// not parse.
bool EndsWithOrigin(std::string_view json);

// Applies RedactAbsolutePath() to the origin of a stored document. Documents from earlier releases
// hold real paths there, so every read that leaves the broker must call this.
absl::Status RedactOrigin(std::string& json);

// Gives `json`, which replaces `stored`, the origin of `stored` if its own is missing or null.
// INVALID_ARGUMENT if it would overwrite an origin with a value that is not one.
absl::Status InheritOrigin(std::string_view stored, std::string& json);

}  // namespace fieldstone
