// A library for LD_PRELOAD that simulates a disk that hangs. The file named by HANGING_DISK_FILE
// holds a system call's name ("sync" or "write") and a path prefix. While it exists, that call
// blocks for every file under the prefix.
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>

namespace {

bool ShouldHang(std::string_view call, int descriptor) {
  const char* const control_path = std::getenv("HANGING_DISK_FILE");
  if (control_path == nullptr) return false;
  std::string hanging_call;
  std::string prefix;
  std::ifstream control(control_path);
  if (!(control >> hanging_call >> prefix) || hanging_call != call) return false;
  std::error_code error;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), error)
      .string()
      .starts_with(prefix);
}

void HangIfRequested(std::string_view call, int descriptor) {
  while (ShouldHang(call, descriptor)) std::this_thread::sleep_for(std::chrono::milliseconds(50));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" int fsync(int descriptor) {
  HangIfRequested("sync", descriptor);
  return static_cast<int>(syscall(SYS_fsync, descriptor));
}

extern "C" int fdatasync(int descriptor) {
  HangIfRequested("sync", descriptor);
  return static_cast<int>(syscall(SYS_fdatasync, descriptor));
}

extern "C" ssize_t write(int descriptor, const void* data, size_t size) {
  HangIfRequested("write", descriptor);
  return syscall(SYS_write, descriptor, data, size);
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
