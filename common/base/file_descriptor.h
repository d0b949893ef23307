#pragma once

#include <sys/types.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <system_error>
#include <utility>

namespace fieldstone {

// Returns the calling thread's errno.
inline std::error_code GetLastSystemError() { return {errno, std::generic_category()}; }

// Owns a POSIX file descriptor, or a negative value, and closes it on destruction. Methods retry
// after EINTR and return errno values, which each caller maps to its own status codes. Const
// methods are as thread-safe as their system calls.
class FileDescriptor {
 public:
  // Calls open(2) with `flags` and O_CLOEXEC. If the result is not valid(), errno has the cause.
  static FileDescriptor Open(const std::filesystem::path& path, int flags, mode_t mode = 0666);
  // Opens a directory, to lock or sync it. Fails like Open().
  static FileDescriptor OpenDirectory(const std::filesystem::path& path);

  FileDescriptor() = default;
  explicit FileDescriptor(int descriptor) : descriptor_(descriptor) {}
  FileDescriptor(FileDescriptor&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~FileDescriptor();

  bool valid() const { return descriptor_ >= 0; }
  int get() const { return descriptor_; }

  // Reads up to buffer.size() bytes at `offset`. Sets `byte_count`, to 0 at the end of the file.
  [[nodiscard]] std::error_code ReadAt(uint64_t offset, std::span<char> buffer,
                                       size_t& byte_count) const;
  // These write all of `bytes`, at the file position or at `offset`. After an error, a prefix may
  // have been written.
  [[nodiscard]] std::error_code Append(std::string_view bytes) const;
  [[nodiscard]] std::error_code WriteAt(uint64_t offset, std::string_view bytes) const;

  // fsync(2), fdatasync(2) and syncfs(2).
  [[nodiscard]] std::error_code Sync() const;
  [[nodiscard]] std::error_code SyncData() const;
  [[nodiscard]] std::error_code SyncFileSystem() const;

  // These take an exclusive flock(2), which lasts until the descriptor is closed. If another holds
  // it, Lock() blocks and TryLock() returns std::errc::operation_would_block.
  [[nodiscard]] std::error_code Lock() const;
  [[nodiscard]] std::error_code TryLock() const;

 private:
  int descriptor_ = -1;
};

}  // namespace fieldstone
