#include "shard/storage/fenced_file_system.h"

#include <filesystem>
#include <utility>

#include "common/base/status_macros.h"
#include "shard/storage/rocksdb_status.h"

namespace fieldstone::shard {

using rocksdb::IOStatus;

namespace {

// Drops the code of `cause`, since RocksDB would start its own recovery from a NoSpace error.
IOStatus MakeFencedError(const absl::Status& cause) {
  return IOStatus::IOError(std::string(cause.message()));
}

}  // namespace

template <typename Operation>
IOStatus FencedFileSystem::RunFenced(const Operation& operation) {
  const ReaderMutexLock lock(mutation_mutex_);
  if (!failed_) {
    IOStatus status = operation();
    if (status.ok() || status.IsNotSupported()) return status;
    Fail(FromRocksDb(status));
  }
  return MakeFencedError(failure());
}

class FencedFileSystem::File final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  File(FencedFileSystem& file_system, const std::filesystem::path& path,
       std::unique_ptr<rocksdb::FSWritableFile> file)
      : FSWritableFileOwnerWrapper(std::move(file)),
        file_system_(file_system),
        is_wal_(path.extension() == ".log"),
        is_manifest_(path.filename().string().starts_with("MANIFEST")) {}

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options, Debug* debug) override {
    IOStatus status = RunFenced([&] { return target()->Append(data, options, debug); });
    if (!status.ok() && is_wal_) {
      const MutexLock wait_for_sync(file_system_.wal_sync_mutex_);
    }
    return status;
  }
  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  const rocksdb::DataVerificationInfo& /*checksum*/, Debug* debug) override {
    return Append(data, options, debug);
  }
  IOStatus Truncate(uint64_t size, const IOOptions& options, Debug* debug) override {
    return RunFenced([&] { return target()->Truncate(size, options, debug); });
  }
  IOStatus Sync(const IOOptions& options, Debug* debug) override {
    return MaskWalSyncError(RunFenced([&] { return target()->Sync(options, debug); }));
  }
  IOStatus Fsync(const IOOptions& options, Debug* debug) override {
    return MaskWalSyncError(RunFenced([&] { return target()->Fsync(options, debug); }));
  }
  IOStatus Close(const IOOptions& options, Debug* debug) override {
    return RunFenced([&] { return target()->Close(options, debug); });
  }

 private:
  template <typename Operation>
  IOStatus RunFenced(const Operation& operation) {
    IOStatus status = file_system_.RunFenced(operation);
    if (!status.ok() && is_manifest_) file_system_.keep_files_ = true;
    return status;
  }

  IOStatus MaskWalSyncError(const IOStatus& status) const {
    return is_wal_ ? IOStatus::OK() : status;
  }

  FencedFileSystem& file_system_;
  const bool is_wal_;
  const bool is_manifest_;
};

class FencedFileSystem::Directory final : public rocksdb::FSDirectoryWrapper {
 public:
  Directory(FencedFileSystem& file_system, std::unique_ptr<rocksdb::FSDirectory> directory)
      : FSDirectoryWrapper(std::move(directory)), file_system_(file_system) {}

  IOStatus Fsync(const IOOptions& options, Debug* debug) override {
    return FsyncWithDirOptions(options, debug, {});
  }
  IOStatus FsyncWithDirOptions(const IOOptions& options, Debug* debug,
                               const rocksdb::DirFsyncOptions& fsync_options) override {
    IOStatus status = file_system_.RunFenced(
        [&] { return FSDirectoryWrapper::FsyncWithDirOptions(options, debug, fsync_options); });
    // A new manifest takes effect by a rename, which may now be on disk or not.
    if (!status.ok() && fsync_options.reason == rocksdb::DirFsyncOptions::kFileRenamed) {
      file_system_.keep_files_ = true;
    }
    return status;
  }

 private:
  FencedFileSystem& file_system_;
};

absl::Status FencedFileSystem::failure() const {
  if (!failed_) return absl::OkStatus();
  const MutexLock lock(mutex_);
  return failure_;
}

void FencedFileSystem::Fail(const absl::Status& cause) {
  const MutexLock lock(mutex_);
  failure_.Update(cause);
  failed_ = true;
}

void FencedFileSystem::Abandon() {
  const MutexLock lock(mutation_mutex_);
  keep_files_ = true;
  Unlock().PermitUncheckedError();
}

absl::Status FencedFileSystem::SyncWal(absl::FunctionRef<rocksdb::Status()> sync) {
  const MutexLock lock(wal_sync_mutex_);
  RETURN_IF_ERROR(this->failure());
  const rocksdb::Status status = sync();
  RETURN_IF_ERROR(this->failure());
  return FromRocksDb(status);
}

IOStatus FencedFileSystem::NewWritableFile(const std::string& path,
                                           const rocksdb::FileOptions& options,
                                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                                           Debug* debug) {
  IOStatus status =
      RunFenced([&] { return target()->NewWritableFile(path, options, file, debug); });
  if (status.ok()) *file = std::make_unique<File>(*this, path, std::move(*file));
  return status;
}

IOStatus FencedFileSystem::ReopenWritableFile(const std::string& path,
                                              const rocksdb::FileOptions& options,
                                              std::unique_ptr<rocksdb::FSWritableFile>* file,
                                              Debug* debug) {
  IOStatus status =
      RunFenced([&] { return target()->ReopenWritableFile(path, options, file, debug); });
  if (status.ok()) *file = std::make_unique<File>(*this, path, std::move(*file));
  return status;
}

IOStatus FencedFileSystem::NewDirectory(const std::string& path, const IOOptions& options,
                                        std::unique_ptr<rocksdb::FSDirectory>* directory,
                                        Debug* debug) {
  IOStatus status = target()->NewDirectory(path, options, directory, debug);
  if (status.ok()) *directory = std::make_unique<Directory>(*this, std::move(*directory));
  return status;
}

IOStatus FencedFileSystem::RenameFile(const std::string& from, const std::string& to,
                                      const IOOptions& options, Debug* debug) {
  return RunFenced([&] { return target()->RenameFile(from, to, options, debug); });
}

IOStatus FencedFileSystem::LinkFile(const std::string& from, const std::string& to,
                                    const IOOptions& options, Debug* debug) {
  return RunFenced([&] { return target()->LinkFile(from, to, options, debug); });
}

// Allowed after most failures, so that half-written tables do not keep the disk full.
IOStatus FencedFileSystem::DeleteFile(const std::string& path, const IOOptions& options,
                                      Debug* debug) {
  const ReaderMutexLock lock(mutation_mutex_);
  if (keep_files_) return MakeFencedError(failure());
  IOStatus status = target()->DeleteFile(path, options, debug);
  if (!status.ok() && !status.IsPathNotFound()) Fail(FromRocksDb(status));
  return status;
}

IOStatus FencedFileSystem::LockFile(const std::string& path, const IOOptions& options,
                                    rocksdb::FileLock** lock, Debug* debug) {
  IOStatus status = RunFenced([&] { return target()->LockFile(path, options, lock, debug); });
  if (status.ok()) lock_ = *lock;
  return status;
}

IOStatus FencedFileSystem::UnlockFile(rocksdb::FileLock* /*lock*/, const IOOptions& /*options*/,
                                      Debug* /*debug*/) {
  return Unlock();
}

IOStatus FencedFileSystem::Unlock() {
  rocksdb::FileLock* lock = lock_.exchange(nullptr);
  return lock == nullptr ? IOStatus::OK() : target()->UnlockFile(lock, {}, nullptr);
}

}  // namespace fieldstone::shard
