#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "fieldstone/storage/v1/generation.pb.h"

// Encodes, decodes and validates the manifest of a backup.
namespace fieldstone::backup {

using Generation = storage::v1::Generation;

// Return whether `name` is that of a RocksDB SST file, or of a RocksDB MANIFEST file.
bool IsTableName(std::string_view name);
bool IsManifestName(std::string_view name);

// Returns DATA_LOSS unless each shard lists one RocksDB MANIFEST, and otherwise only tables and
// logs. This rules out path traversal.
absl::Status ValidateFileNames(const Generation& generation);

// Returns the manifest's text: a line with the checksum of the rest, and then JSON.
absl::StatusOr<std::string> EncodeManifest(const Generation& generation);
// Returns DATA_LOSS unless `text` is intact, and its names and checksums are safe to use in paths.
absl::StatusOr<Generation> DecodeManifest(std::string_view text);

uint64_t GetTotalBytes(const Generation& generation);

}  // namespace fieldstone::backup
