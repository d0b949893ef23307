#include "common/base/file_descriptor.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace fieldstone {
namespace {

template <typename SystemCall>
auto RetryOnInterrupt(const SystemCall& system_call) {
  while (true) {
    const auto result = system_call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

template <typename SystemCall>
std::error_code RunSystemCall(const SystemCall& system_call) {
  return RetryOnInterrupt(system_call) < 0 ? GetLastSystemError() : std::error_code();
}

// Calls `write_some` with the unwritten suffix of `bytes` until none is left.
template <typename WriteSome>
std::error_code WriteFully(std::string_view bytes, const WriteSome& write_some) {
  while (!bytes.empty()) {
    const ssize_t byte_count = RetryOnInterrupt([&] { return write_some(bytes); });
    if (byte_count < 0) return GetLastSystemError();
    if (byte_count == 0) return std::make_error_code(std::errc::no_space_on_device);
    bytes.remove_prefix(byte_count);
  }
  return {};
}

}  // namespace

FileDescriptor FileDescriptor::Open(const std::filesystem::path& path, int flags, mode_t mode) {
  return FileDescriptor(
      RetryOnInterrupt([&] { return open(path.c_str(), flags | O_CLOEXEC, mode); }));
}

FileDescriptor FileDescriptor::OpenDirectory(const std::filesystem::path& path) {
  return Open(path, O_RDONLY | O_DIRECTORY);
}

FileDescriptor::~FileDescriptor() {
  if (valid()) close(descriptor_);
}

std::error_code FileDescriptor::ReadAt(uint64_t offset, std::span<char> buffer,
                                       size_t& byte_count) const {
  const ssize_t result = RetryOnInterrupt(
      [&] { return pread(descriptor_, buffer.data(), buffer.size(), static_cast<off_t>(offset)); });
  byte_count = result < 0 ? 0 : result;
  return result < 0 ? GetLastSystemError() : std::error_code();
}

std::error_code FileDescriptor::Append(std::string_view bytes) const {
  return WriteFully(bytes, [this](std::string_view rest) {
    return write(descriptor_, rest.data(), rest.size());
  });
}

std::error_code FileDescriptor::WriteAt(uint64_t offset, std::string_view bytes) const {
  const uint64_t end_offset = offset + bytes.size();
  return WriteFully(bytes, [&](std::string_view rest) {
    return pwrite(descriptor_, rest.data(), rest.size(),
                  static_cast<off_t>(end_offset - rest.size()));
  });
}

std::error_code FileDescriptor::Sync() const {
  return RunSystemCall([this] { return fsync(descriptor_); });
}

std::error_code FileDescriptor::SyncData() const {
  return RunSystemCall([this] { return fdatasync(descriptor_); });
}

std::error_code FileDescriptor::SyncFileSystem() const {
  return RunSystemCall([this] { return syncfs(descriptor_); });
}

std::error_code FileDescriptor::Lock() const {
  return RunSystemCall([this] { return flock(descriptor_, LOCK_EX); });
}

std::error_code FileDescriptor::TryLock() const {
  return RunSystemCall([this] { return flock(descriptor_, LOCK_EX | LOCK_NB); });
}

}  // namespace fieldstone
