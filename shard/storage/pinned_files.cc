#include "shard/storage/pinned_files.h"

#include <algorithm>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "rocksdb/table_properties.h"
#include "rocksdb/unique_id.h"
#include "rocksdb/version.h"
#include "shard/storage/db_handle.h"
#include "shard/storage/rocksdb_status.h"

namespace fieldstone::shard {
namespace {

namespace fs = std::filesystem;
using Files = std::map<std::string, PinnedFiles::File>;

// A reopen that failed partway may have replaced `manifest` and removed its logs.
absl::Status CheckIsCurrent(rocksdb::Env& env, const fs::path& directory,
                            const std::string& manifest) {
  std::string current;
  RETURN_IF_ERROR(FromRocksDb(rocksdb::ReadFileToString(&env, directory / "CURRENT", &current)));
  if (current == manifest + "\n") return absl::OkStatus();
  return absl::UnavailableError("the shard's database is being reopened: try again");
}

// GetLiveFilesStorageInfo(), and so Checkpoint and BackupEngine, would sync the log, which aborts
// the process after a fault. See FencedFileSystem::SyncWal().
absl::Status ListTablesAndManifest(rocksdb::DB& db, rocksdb::Env& env, const fs::path& directory,
                                   Files& files) {
  std::vector<std::string> paths;
  uint64_t manifest_size = 0;
  RETURN_IF_ERROR(FromRocksDb(db.GetLiveFiles(paths, &manifest_size, /*flush_memtable=*/false)));
  for (const std::string& path : paths) {
    const std::string name = fs::path(path).filename();
    if (name.ends_with(".sst")) {
      RETURN_IF_ERROR(FromRocksDb(env.GetFileSize(directory / name, &files[name].size)));
    } else if (name.starts_with("MANIFEST")) {
      RETURN_IF_ERROR(CheckIsCurrent(env, directory, name));
      files[name].size = manifest_size;
    }
  }
  return absl::OkStatus();
}

// All but the last were complete before they were listed, so together they have no gap.
absl::Status ListWals(rocksdb::DB& db, Files& files) {
  rocksdb::VectorLogPtr logs;
  RETURN_IF_ERROR(FromRocksDb(db.GetSortedWalFiles(logs)));
  for (const auto& log : logs) {
    files[fs::path(log->PathName()).filename()].size = log->SizeFileBytes();
  }
  return absl::OkStatus();
}

absl::Status OpenAll(rocksdb::Env& env, const fs::path& directory, Files& files) {
  for (auto& [name, file] : files) {
    RETURN_IF_ERROR(FromRocksDb(env.NewRandomAccessFile(directory / name, &file.handle, {})));
  }
  return absl::OkStatus();
}

// Sets each `table_id`. A file that was just compacted away gets none, and is merely copied again.
void IdentifyTables(const DbHandle& handle, Files& files) {
  for (size_t family = 0; family <= kSegmentsFamily; ++family) {
    rocksdb::TablePropertiesCollection tables;
    handle.db().GetPropertiesOfAllTables(handle.family(family), &tables).PermitUncheckedError();
    for (const auto& [path, properties] : tables) {
      const auto file = files.find(fs::path(path).filename());
      std::string id;
      if (file != files.end() && rocksdb::GetUniqueIdFromTableProperties(*properties, &id).ok()) {
        file->second.table_id = absl::BytesToHexString(id);
      }
    }
  }
}

}  // namespace

absl::Status PinnedFiles::File::Read(uint64_t offset, size_t max_bytes, std::string& bytes) const {
  bytes.resize(std::min<uint64_t>(max_bytes, size - offset));
  rocksdb::Slice read;
  RETURN_IF_ERROR(FromRocksDb(handle->Read(offset, bytes.size(), &read, bytes.data())));
  if (read.size() != bytes.size()) {
    return absl::DataLossError(absl::StrCat("a database file is truncated: read ", read.size(),
                                            " bytes at offset ", offset, ", expected ",
                                            bytes.size()));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<PinnedFiles>> PinnedFiles::Pin(const DbHandle& handle,
                                                              rocksdb::Env& env,
                                                              const fs::path& directory) {
  rocksdb::DB& db = handle.db();
  // A read-only handle rejects this call, but deletes no files anyway.
  const bool disabled = db.DisableFileDeletions().ok();
  const absl::Cleanup enabler = [&] {
#if ROCKSDB_MAJOR >= 9
    if (disabled) db.EnableFileDeletions().PermitUncheckedError();
#else
    if (disabled) db.EnableFileDeletions(/*force=*/false).PermitUncheckedError();
#endif
  };
  auto pinned = std::make_unique<PinnedFiles>();
  // In this order, the logs have whatever the tables lack.
  RETURN_IF_ERROR(ListTablesAndManifest(db, env, directory, pinned->files_));
  RETURN_IF_ERROR(ListWals(db, pinned->files_));
  RETURN_IF_ERROR(OpenAll(env, directory, pinned->files_));
  IdentifyTables(handle, pinned->files_);
  return pinned;
}

}  // namespace fieldstone::shard
