#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace fieldstone::rpc {

// Reads a regular file of settings or secrets, of up to 16 MiB. Errors name it.
absl::StatusOr<std::string> ReadSmallFile(const std::string& path);

// Reloads a group of related files when any of them changes. It polls their contents, so it works
// however they are replaced.
class FileWatcher {
 public:
  // Receives the contents of each file. It must have no effect if it returns an error.
  using LoadCallback = std::function<absl::Status(const std::vector<std::string>& contents)>;

  // Calls `load` now and returns its error, if any. Until destroyed, it calls it again on a thread
  // of its own within a second of any change, and logs the outcome.
  static absl::StatusOr<std::unique_ptr<FileWatcher>> Start(std::vector<std::string> paths,
                                                            LoadCallback load);

 private:
  FileWatcher(std::vector<std::string> paths, LoadCallback load)
      : paths_(std::move(paths)), load_(std::move(load)) {}

  absl::StatusOr<std::vector<std::string>> ReadFiles() const;
  void PollForChanges(const std::stop_token& stop,
                      absl::StatusOr<std::vector<std::string>> last_contents) const;

  const std::vector<std::string> paths_;
  const LoadCallback load_;
  std::jthread thread_;
};

}  // namespace fieldstone::rpc
