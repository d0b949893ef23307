#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/mutex.h"
#include "rocksdb/file_system.h"

namespace fieldstone::shard {

// The file system of one DbHandle. After the first failed mutation it rejects all later ones, which
// leaves the disk as a crash at that moment would: nothing follows a torn record, and no retried
// sync reports success for bytes that a failed one lost. Reads continue. Thread-safe.
class FencedFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  using IOStatus = rocksdb::IOStatus;
  using IOOptions = rocksdb::IOOptions;
  using Debug = rocksdb::IODebugContext;

  using FileSystemWrapper::FileSystemWrapper;

  // The first failure, or OK.
  absl::Status failure() const;
  void Fail(const absl::Status& cause);
  // After a failure, waits for the mutations in progress and releases the directory to another
  // handle.
  void Abandon();

  // Runs `sync`, RocksDB's sync of the write-ahead log, which must never be called directly.
  //
  // A RocksDB built with assertions, as Debian's is, aborts if it syncs a log in which it has seen
  // an error. So a failed sync of the log is hidden from it, and a failed append is reported to it
  // only once no sync is in progress.
  absl::Status SyncWal(absl::FunctionRef<rocksdb::Status()> sync);

  const char* Name() const override { return "FencedFileSystem"; }
  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file, Debug* debug) override;
  IOStatus ReopenWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                              std::unique_ptr<rocksdb::FSWritableFile>* file,
                              Debug* debug) override;
  IOStatus NewDirectory(const std::string& path, const IOOptions& options,
                        std::unique_ptr<rocksdb::FSDirectory>* directory, Debug* debug) override;
  IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions& options,
                      Debug* debug) override;
  IOStatus LinkFile(const std::string& from, const std::string& to, const IOOptions& options,
                    Debug* debug) override;
  IOStatus DeleteFile(const std::string& path, const IOOptions& options, Debug* debug) override;
  IOStatus LockFile(const std::string& path, const IOOptions& options, rocksdb::FileLock** lock,
                    Debug* debug) override;
  IOStatus UnlockFile(rocksdb::FileLock* lock, const IOOptions& options, Debug* debug) override;

 private:
  class File;
  class Directory;

  // Runs `operation` unless an earlier one has failed, and records its failure.
  template <typename Operation>
  IOStatus RunFenced(const Operation& operation);
  IOStatus Unlock();

  // Shared by the mutations in progress. Abandon() acquires it exclusively to wait for them.
  SharedMutex mutation_mutex_;
  // Held during SyncWal(). A failed append to the log acquires it to wait for the sync.
  Mutex wal_sync_mutex_;
  std::atomic<bool> failed_ = false;
  // Set once the manifest on disk may list files that this handle considers obsolete.
  std::atomic<bool> keep_files_ = false;
  std::atomic<rocksdb::FileLock*> lock_ = nullptr;
  mutable Mutex mutex_;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fieldstone::shard
