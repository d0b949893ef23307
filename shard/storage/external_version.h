#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "shard/storage/keys.h"

// An id's external version is stored and replicated apart from its document. So it outlives the
// document, and writes without an external version neither read nor write it.
namespace fieldstone::shard {

// Unset if the id has no external version.
using ExternalVersion = std::optional<uint64_t>;

// The per-shard flag behind `DumpResponse.has_deletions` is stored, replicated and re-indexed as
// the external version of the empty id, which no document can have. The flag is set if that id has
// any version.
inline constexpr std::string_view kHasDeletionsFlagId;
inline constexpr uint64_t kHasDeletionsFlagVersion = 1;

// Whether the external version of `id` is that flag, and not a document's.
inline bool IsHasDeletionsFlag(std::string_view id) { return id == kHasDeletionsFlagId; }

// Returns the value for the database and the replication log, which is empty if `version` is unset.
inline std::string EncodeExternalVersion(ExternalVersion version) {
  return version ? keys::Prefix(*version) : std::string();
}

inline absl::StatusOr<ExternalVersion> DecodeExternalVersion(std::string_view value) {
  if (value.empty()) return ExternalVersion();
  if (value.size() == sizeof(uint64_t)) return ExternalVersion(keys::DecodeSuffix(value));
  return absl::DataLossError(absl::StrCat("a stored external version has ", value.size(),
                                          " bytes, expected ", sizeof(uint64_t)));
}

}  // namespace fieldstone::shard
