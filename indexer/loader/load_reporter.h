#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "common/base/mutex.h"
#include "indexer/formats/record.h"

namespace fieldstone::indexer {

struct LoadCounts {
  bool has_rejections() const { return rejected_line_count + rejected_file_count > 0; }

  // The acknowledged upserts; those of them whose id already existed; and those of the latter that
  // needed no write.
  int64_t indexed = 0;
  int64_t replaced = 0;
  int64_t unchanged = 0;
  int64_t updated = 0;
  int64_t deleted = 0;
  int64_t rejected_line_count = 0;
  int64_t rejected_file_count = 0;
  // The input bytes up to the last acknowledged document, and the total if it is known.
  uint64_t bytes = 0;
  std::optional<uint64_t> total_bytes;
  // Whether the load ran to its end, which it may do and still fail.
  bool finished = false;
};

// Callbacks for the events of a load. They are called from several threads, one at a time.
struct LoadListener {
  // Called for each rejected line or file, with "file:line: cause" or "file: cause".
  std::function<void(const std::string&)> on_rejection = [](const std::string&) {};
  // Called with a warning that does not fail the load.
  std::function<void(const std::string&)> on_notice = [](const std::string&) {};
  // Called with the action and id of each write that a dry run would make.
  std::function<void(Action, const std::string&)> on_planned_change = [](Action,
                                                                         const std::string&) {};
  // Called when the counts change, and once before any input is read.
  std::function<void(const LoadCounts&)> on_progress = [](const LoadCounts&) {};
};

// Maintains the counts of a load, and forwards its events to a listener. Thread-safe.
class LoadReporter {
 public:
  explicit LoadReporter(LoadListener listener) : listener_(std::move(listener)) {}

  void ReportRejectedLine(const std::string& message) {
    const MutexLock lock(mutex_);
    ++counts_.rejected_line_count;
    listener_.on_rejection(message);
  }
  void ReportRejectedFiles(const std::string& message, int64_t count = 1) {
    const MutexLock lock(mutex_);
    counts_.rejected_file_count += count;
    listener_.on_rejection(message);
  }
  void ReportNotice(const std::string& message) {
    const MutexLock lock(mutex_);
    listener_.on_notice(message);
  }
  void ReportPlannedChange(Action action, const std::string& id) {
    const MutexLock lock(mutex_);
    listener_.on_planned_change(action, id);
  }
  // Calls `update` with the counts, under the lock, and reports the progress.
  template <typename Change>
  void UpdateCounts(Change update) {
    const MutexLock lock(mutex_);
    update(counts_);
    listener_.on_progress(counts_);
  }

  LoadCounts counts() const {
    const MutexLock lock(mutex_);
    return counts_;
  }

 private:
  const LoadListener listener_;
  mutable Mutex mutex_;
  LoadCounts counts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fieldstone::indexer
