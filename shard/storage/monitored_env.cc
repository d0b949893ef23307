#include "shard/storage/monitored_env.h"

#include <atomic>
#include <string>
#include <utility>

#include "rocksdb/file_system.h"

namespace fieldstone::shard {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

class MonitoredFile final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  MonitoredFile(std::unique_ptr<rocksdb::FSWritableFile> file, DiskMonitor& monitor)
      : FSWritableFileOwnerWrapper(std::move(file)), monitor_(monitor) {}

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  IODebugContext* debug) override {
    const DiskMonitor::Operation operation(monitor_, unsynced_bytes_ += data.size());
    return target()->Append(data, options, debug);
  }
  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  const rocksdb::DataVerificationInfo& /*checksum*/,
                  IODebugContext* debug) override {
    return Append(data, options, debug);
  }
  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    const DiskMonitor::Operation operation(monitor_, unsynced_bytes_.exchange(0));
    return target()->Sync(options, debug);
  }
  IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
    const DiskMonitor::Operation operation(monitor_, unsynced_bytes_.exchange(0));
    return target()->Fsync(options, debug);
  }
  IOStatus RangeSync(uint64_t offset, uint64_t byte_count, const IOOptions& options,
                     IODebugContext* debug) override {
    const DiskMonitor::Operation operation(monitor_, unsynced_bytes_);
    return target()->RangeSync(offset, byte_count, options, debug);
  }

 private:
  DiskMonitor& monitor_;
  // The write-ahead log is synced by one thread while another appends to it.
  std::atomic<uint64_t> unsynced_bytes_ = 0;
};

class MonitoredDirectory final : public rocksdb::FSDirectoryWrapper {
 public:
  MonitoredDirectory(std::unique_ptr<rocksdb::FSDirectory> directory, DiskMonitor& monitor)
      : FSDirectoryWrapper(std::move(directory)), monitor_(monitor) {}

  IOStatus FsyncWithDirOptions(const IOOptions& options, IODebugContext* debug,
                               const rocksdb::DirFsyncOptions& reason) override {
    const DiskMonitor::Operation operation(monitor_, 0);
    return FSDirectoryWrapper::FsyncWithDirOptions(options, debug, reason);
  }

 private:
  DiskMonitor& monitor_;
};

class MonitoredFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  MonitoredFileSystem(const std::shared_ptr<FileSystem>& base, DiskMonitor& monitor)
      : FileSystemWrapper(base), monitor_(monitor) {}

  const char* Name() const override { return "MonitoredFileSystem"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    const DiskMonitor::Operation operation(monitor_, 0);
    return Wrap<MonitoredFile>(target()->NewWritableFile(path, options, file, debug), *file);
  }
  IOStatus ReopenWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                              std::unique_ptr<rocksdb::FSWritableFile>* file,
                              IODebugContext* debug) override {
    return Wrap<MonitoredFile>(target()->ReopenWritableFile(path, options, file, debug), *file);
  }
  IOStatus NewDirectory(const std::string& path, const IOOptions& options,
                        std::unique_ptr<rocksdb::FSDirectory>* directory,
                        IODebugContext* debug) override {
    return Wrap<MonitoredDirectory>(target()->NewDirectory(path, options, directory, debug),
                                    *directory);
  }

 private:
  template <typename Wrapper, typename Handle>
  IOStatus Wrap(IOStatus opened, std::unique_ptr<Handle>& handle) {
    if (opened.ok()) handle = std::make_unique<Wrapper>(std::move(handle), monitor_);
    return opened;
  }

  DiskMonitor& monitor_;
};

}  // namespace

std::unique_ptr<rocksdb::Env> MakeMonitoredEnv(rocksdb::Env* base, DiskMonitor& monitor) {
  const rocksdb::Env& env = base != nullptr ? *base : *rocksdb::Env::Default();
  return rocksdb::NewCompositeEnv(
      std::make_shared<MonitoredFileSystem>(env.GetFileSystem(), monitor));
}

}  // namespace fieldstone::shard
