#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "common/base/mutex.h"

namespace fieldstone::cli {

// Shows a load's progress on the last line of standard error, if that is a terminal. Thread-safe.
class ProgressBar {
 public:
  // If `total_bytes` is unknown, as for a pipe, only the counts are shown.
  explicit ProgressBar(std::optional<uint64_t> total_bytes);
  // Erases the bar.
  ~ProgressBar();

  void Update(int64_t documents, uint64_t bytes);
  // Shows the completed `fraction` and the current `stage` of a job that is not counted in bytes.
  void UpdateStage(double fraction, std::string_view stage);
  // Prints `line` above the bar.
  void PrintMessage(std::string_view line);

 private:
  // Rate-limits drawing: returns true at most every 100 ms.
  bool ShouldRedraw(std::chrono::steady_clock::time_point now)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Draw(std::string_view text) const;

  const std::optional<uint64_t> total_bytes_;
  const bool visible_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Mutex mutex_;
  std::chrono::steady_clock::time_point next_draw_time_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fieldstone::cli
