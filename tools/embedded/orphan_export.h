#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "absl/status/status.h"
#include "tools/embedded/deployment.h"

// Lists, exports and discards orphaned collections: those that a shard stores but the catalog
// omits.
namespace fieldstone::embedded {

// One shard's part of an orphaned collection.
struct OrphanReport {
  std::filesystem::path shard_directory;
  std::string collection;
  int64_t document_count = 0;
  // Empty unless the documents were exported.
  std::filesystem::path export_path;
};

struct OrphanOptions {
  // Unless empty, each orphan's documents are written to a new JSON Lines file in this directory.
  std::filesystem::path export_directory;
  // Erases each shard's orphans, after any export.
  bool discard = false;
  // Both are required. The second receives the directory of each shard without orphans.
  std::function<void(const OrphanReport&)> on_orphan;
  std::function<void(const std::filesystem::path&)> on_no_orphans;
};

// Applies `options` to the shard or the data directory at `storage.directory`, which no process may
// have open.
absl::Status ProcessOrphans(const StorageOptions& storage, const OrphanOptions& options);

}  // namespace fieldstone::embedded
