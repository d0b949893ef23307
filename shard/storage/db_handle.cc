#include "shard/storage/db_handle.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "common/base/error_reason.h"
#include "common/base/status_macros.h"
#include "rocksdb/convenience.h"
#include "rocksdb/listener.h"
#include "rocksdb/version.h"
#include "shard/storage/keys.h"
#include "shard/storage/rocksdb_status.h"
#include "spdlog/spdlog.h"

namespace fieldstone::shard {
namespace {

// The output parameter type of rocksdb::DB::Open().
#if ROCKSDB_MAJOR >= 10
using OpenedDatabase = std::unique_ptr<rocksdb::DB>;
#else
using OpenedDatabase = rocksdb::DB*;
#endif

// Reports background errors other than failed writes, such as a corrupt block in a compaction.
class BackgroundErrorListener final : public rocksdb::EventListener {
 public:
  explicit BackgroundErrorListener(std::shared_ptr<FencedFileSystem> files)
      : file_system_(std::move(files)) {}

  void OnBackgroundError(rocksdb::BackgroundErrorReason /*reason*/,
                         rocksdb::Status* status) override {
    file_system_->Fail(FromRocksDb(*status));
  }

 private:
  const std::shared_ptr<FencedFileSystem> file_system_;
};

// The files in a database's directory before an attempt to open it.
class DirectoryListing {
 public:
  explicit DirectoryListing(const DbHandle::OpenOptions& open_options)
      : env_(open_options.env),
        path_(open_options.directory.database()),
        names_(ListNames()),
        current_(ReadCurrentFile()) {}

  // Removes the files created since the listing, unless a new manifest has taken effect. They are
  // garbage that only a successful open would otherwise remove.
  void RemoveNewFiles() const {
    if (names_.empty() || current_.empty() || ReadCurrentFile() != current_) return;
    for (const std::string& name : ListNames()) {
      if (!std::ranges::binary_search(names_, name)) {
        env_.DeleteFile(path_ / name).PermitUncheckedError();
      }
    }
  }

 private:
  std::vector<std::string> ListNames() const {
    std::vector<std::string> names;
    if (!env_.GetChildren(path_, &names).ok()) return {};
    std::ranges::sort(names);
    return names;
  }

  std::string ReadCurrentFile() const {
    std::string text;
    return rocksdb::ReadFileToString(&env_, path_ / "CURRENT", &text).ok() ? text : "";
  }

  rocksdb::Env& env_;
  const std::filesystem::path path_;
  const std::vector<std::string> names_;
  const std::string current_;
};

}  // namespace

DbHandle::DbHandle(rocksdb::Env& env)
    : file_system_(std::make_shared<FencedFileSystem>(env.GetFileSystem())),
      env_(rocksdb::NewCompositeEnv(file_system_)) {}

DbHandle::~DbHandle() {
  for (rocksdb::ColumnFamilyHandle* family : families_) db_->DestroyColumnFamilyHandle(family);
}

absl::StatusOr<std::shared_ptr<DbHandle>> DbHandle::OpenWithMode(
    Mode mode, const OpenOptions& open_options, std::shared_ptr<WalScanner> scanner) {
  auto handle = std::make_shared<DbHandle>(open_options.env);
  rocksdb::DBOptions options = MakeDbOptions(open_options.resources);
  options.env = handle->env_.get();
  options.listeners = {std::make_shared<BackgroundErrorListener>(handle->file_system_)};
  options.create_if_missing = open_options.directory.is_new();
  options.create_missing_column_families = options.create_if_missing;
  options.paranoid_checks = mode != Mode::kWriteIgnoringCorruption;
  const auto& [last_record, salvage] = open_options.replay;
  const bool writes = mode == Mode::kWrite || mode == Mode::kWriteIgnoringCorruption;
  handle->wal_filter_ = std::move(scanner);
  if (last_record) handle->wal_filter_ = std::make_shared<WalLimiter>(*last_record);
  if (salvage && !handle->wal_filter_) {
    handle->wal_filter_ = std::make_shared<WalScanner>(/*apply_records=*/true);
  }
  options.wal_filter = handle->wal_filter_.get();
  if (handle->wal_filter_)
    options.wal_recovery_mode = rocksdb::WALRecoveryMode::kPointInTimeRecovery;
  // RocksDB aborts if a read-only open disables this.
  if (salvage && writes) options.track_and_verify_wals_in_manifest = false;
  std::vector<rocksdb::ColumnFamilyDescriptor> families =
      MakeColumnFamilies(open_options.resources);
  if (mode == Mode::kReadWithoutSegments) families.resize(kSegmentsFamily);

  const std::string path = open_options.directory.database();
  const DirectoryListing before(open_options);
  OpenedDatabase db = nullptr;
  const rocksdb::Status status =
      writes ? rocksdb::DB::Open(options, path, families, &handle->families_, &db)
             : rocksdb::DB::OpenForReadOnly(options, path, families, &handle->families_, &db);
  handle->db_ = std::unique_ptr<rocksdb::DB>(std::move(db));  // NOLINT(*-move-const-arg)
  if (status.ok()) return handle;
  before.RemoveNewFiles();
  RETURN_IF_ERROR(handle->failure());
  // For a missing table RocksDB gives the last name that it tried, which is LevelDB's.
  const absl::Status failure = FromRocksDb(status);
  return WithMessage(failure, absl::StrReplaceAll(failure.message(), {{".ldb:", ".sst:"}}));
}

absl::StatusOr<WalScanner::Prefix> DbHandle::ScanWal(const OpenOptions& open_options) {
  const auto scanner = std::make_shared<WalScanner>(/*apply_records=*/false);
  ASSIGN_OR_RETURN(const auto handle,
                   OpenWithMode(Mode::kReadWithoutSegments, open_options, scanner));
  std::string value;
  const rocksdb::Status read = handle->db().Get({}, keys::WritePosition(), &value);
  if (!read.IsNotFound()) RETURN_IF_ERROR(FromRocksDb(read));
  return scanner->GetPrefix(value.size() == sizeof(uint64_t) ? keys::DecodeSuffix(value) : 0);
}

absl::Status DbHandle::DiscardSegments(const OpenOptions& open_options) {
  // Fail on corruption of the log or of other families, which the next open would ignore too.
  RETURN_IF_ERROR(OpenWithMode(Mode::kReadWithoutSegments, open_options).status());
  ASSIGN_OR_RETURN(const auto handle, OpenWithMode(Mode::kWriteIgnoringCorruption, open_options));
  absl::Status status = FromRocksDb(rocksdb::DeleteFilesInRange(
      &handle->db(), handle->family(kSegmentsFamily), nullptr, nullptr));
  RETURN_IF_ERROR(handle->failure());
  return status;
}

absl::StatusOr<std::shared_ptr<DbHandle>> DbHandle::OpenForWrite(const OpenOptions& open_options) {
  return OpenWithMode(Mode::kWrite, open_options);
}

absl::StatusOr<std::shared_ptr<DbHandle>> DbHandle::Open(const OpenOptions& open_options) {
  absl::StatusOr<std::shared_ptr<DbHandle>> handle = OpenForWrite(open_options);
  if (handle.ok() || open_options.directory.is_new()) return handle;
  if (absl::IsDataLoss(handle.status())) {
    RETURN_IF_ERROR(DiscardSegments(open_options));
    spdlog::warn("discarded the segments in {}, to be built again from the documents: {}",
                 open_options.directory.path().string(), std::string(handle.status().message()));
    return OpenForWrite(open_options);
  }
  return OpenReadOnly(open_options, handle.status());
}

// RocksDB 7.8's mode for skipping damage fails on the next record that spans blocks.
absl::StatusOr<std::shared_ptr<DbHandle>> DbHandle::Salvage(const OpenOptions& open_options) {
  const auto scanner = std::make_shared<WalScanner>(/*apply_records=*/true);
  absl::StatusOr<std::shared_ptr<DbHandle>> handle =
      OpenWithMode(Mode::kWrite, open_options, scanner);
  if (handle.ok()) return handle;
  if (absl::StrContains(handle.status().message(), "SST file is ahead of WALs")) {
    RETURN_IF_ERROR(scanner->TruncateWals(open_options.directory.database()));
  }
  return Open(open_options);
}

absl::StatusOr<std::shared_ptr<DbHandle>> DbHandle::OpenReadOnly(const OpenOptions& open_options,
                                                                 const absl::Status& cause) {
  ASSIGN_OR_RETURN(auto readable, OpenWithMode(Mode::kRead, open_options));
  readable->file_system_->Fail(cause);
  return readable;
}

void DbHandle::Abandon() {
  rocksdb::CancelAllBackgroundWork(db_.get(), /*wait=*/true);
  file_system_->Abandon();
}

}  // namespace fieldstone::shard
