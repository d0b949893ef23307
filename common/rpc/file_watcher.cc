#include "common/rpc/file_watcher.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/mutex.h"
#include "common/base/status_macros.h"

namespace fieldstone::rpc {
namespace {

constexpr std::chrono::milliseconds kFilePollInterval{500};
constexpr size_t kMaxFileBytes = size_t{16} << 20;

}  // namespace

absl::StatusOr<std::string> ReadSmallFile(const std::string& path) {
  const auto make_error = [&path](const std::string& cause) {
    return absl::FailedPreconditionError(absl::StrCat("cannot read ", path, ": ", cause));
  };
  std::error_code error;
  const size_t size = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported) return make_error("it is not a regular file");
  if (error) return make_error(error.message());
  if (size > kMaxFileBytes) return make_error("it is larger than 16 MiB");
  std::ifstream file(path, std::ios::binary);
  if (!file) return make_error(std::generic_category().message(errno));
  return std::string(std::istreambuf_iterator<char>(file), {});
}

absl::StatusOr<std::unique_ptr<FileWatcher>> FileWatcher::Start(std::vector<std::string> paths,
                                                                LoadCallback load) {
  std::unique_ptr<FileWatcher> watcher(new FileWatcher(std::move(paths), std::move(load)));
  ASSIGN_OR_RETURN(std::vector<std::string> contents, watcher->ReadFiles());
  RETURN_IF_ERROR(watcher->load_(contents));

  // Block all signals in the thread: the program may not have blocked those it waits for yet.
  sigset_t all;
  sigset_t previous_mask;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &previous_mask);
  watcher->thread_ =
      std::jthread([self = watcher.get(), first = std::move(contents)](
                       const std::stop_token& stop) { self->PollForChanges(stop, first); });
  pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
  return watcher;
}

absl::StatusOr<std::vector<std::string>> FileWatcher::ReadFiles() const {
  std::vector<std::string> contents;
  for (const std::string& path : paths_) {
    ASSIGN_OR_RETURN(contents.emplace_back(), ReadSmallFile(path));
  }
  return contents;
}

void FileWatcher::PollForChanges(const std::stop_token& stop,
                                 absl::StatusOr<std::vector<std::string>> last_contents) const {
  while (SleepFor(kFilePollInterval, stop)) {
    absl::StatusOr<std::vector<std::string>> contents = ReadFiles();
    if (contents == last_contents) continue;
    last_contents = std::move(contents);
    if (const absl::Status status =
            last_contents.ok() ? load_(*last_contents) : last_contents.status();
        status.ok()) {
      spdlog::info("reloaded {}", absl::StrJoin(paths_, ", "));
    } else {
      spdlog::error("keeping what was loaded before: {}", std::string(status.message()));
    }
  }
}

}  // namespace fieldstone::rpc
