#include "tools/embedded/orphan_export.h"

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/file.h"
#include "common/base/status_macros.h"
#include "common/schema/document_json.h"
#include "shard/shard.h"
#include "shard/storage/document_store.h"
#include "shard/storage/identity_store.h"

namespace fieldstone::embedded {
namespace {

namespace fs = std::filesystem;

absl::Status ExportOrphan(const shard::DocumentSnapshot& documents, const fs::path& path) {
  constexpr size_t kBufferBytes = 1 << 20;
  RETURN_IF_ERROR(CreateDirectories(path.parent_path()));
  ASSIGN_OR_RETURN(const auto file, File::Open(path, File::Mode::kCreate));
  std::string buffer;
  RETURN_IF_ERROR(documents.Scan(
      0, [&](uint64_t /*sequence*/, std::string_view id, std::string_view json) -> absl::Status {
        ASSIGN_OR_RETURN(const std::string line, ToJsonLine(json, id));
        absl::StrAppend(&buffer, line, "\n");
        return buffer.size() < kBufferBytes ? absl::OkStatus()
                                            : file.Append(std::exchange(buffer, {}));
      }));
  RETURN_IF_ERROR(file.Append(buffer));
  RETURN_IF_ERROR(file.Sync());
  return SyncDirectory(path.parent_path());
}

absl::Status ProcessShardOrphans(const fs::path& directory, shard::Resources& resources,
                                 const OrphanOptions& options) {
  ASSIGN_OR_RETURN(auto database, shard::Database::Open(directory, resources));
  shard::IdentityStore identity(*database);
  ASSIGN_OR_RETURN(const shard::v1::OrphanedCollections orphans, identity.ReadOrphans());
  if (orphans.entries().empty()) {
    options.on_no_orphans(directory);
    return absl::OkStatus();
  }
  for (const shard::v1::CatalogEntry& orphan : orphans.entries()) {
    OrphanReport report{.shard_directory = directory, .collection = orphan.collection().name()};
    const auto documents = shard::DocumentStore(*database, orphan.id()).TakeSnapshot();
    RETURN_IF_ERROR(documents->ScanIds([&](std::string_view /*id*/, uint64_t /*sequence*/) {
      ++report.document_count;
      return absl::OkStatus();
    }));
    if (!options.export_directory.empty()) {
      report.export_path = options.export_directory /
                           absl::StrCat(report.collection, "-", orphan.id(), "-",
                                        fs::canonical(directory).filename().string(), ".jsonl");
      RETURN_IF_ERROR(ExportOrphan(*documents, report.export_path));
    }
    options.on_orphan(report);
  }
  if (!options.discard) return absl::OkStatus();
  ASSIGN_OR_RETURN(const shard::v1::Catalog catalog, identity.ReadCatalog());
  RETURN_IF_ERROR(identity.CommitCatalog(catalog, {}));
  database.reset();
  // Before it closes, a shard erases the collections in neither its catalog nor its orphan list.
  return shard::Shard::Open(directory, resources, {.merge = false, .preload = false}).status();
}

}  // namespace

absl::Status ProcessOrphans(const StorageOptions& storage, const OrphanOptions& options) {
  ASSIGN_OR_RETURN(const std::vector<fs::path> directories,
                   ListShardDirectories(storage.directory));
  shard::Resources resources(storage.memory_budget());
  for (const fs::path& directory : directories) {
    RETURN_IF_ERROR(ProcessShardOrphans(directory, resources, options));
  }
  return absl::OkStatus();
}

}  // namespace fieldstone::embedded
