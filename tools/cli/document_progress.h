#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "tools/cli/progress_bar.h"

namespace fieldstone::cli {

// Shows a document count on standard error: as a progress bar on a terminal, and otherwise as a
// line every ten seconds. Only PrintMessage() may be called from other threads, and only while
// `total` is unchanged.
class DocumentProgress {
 public:
  void Update(double done, double total);
  // Prints `line` above the bar.
  void PrintMessage(std::string_view line);
  // Erases the bar, until the next Update().
  void Clear() { bar_.reset(); }

 private:
  static constexpr std::chrono::seconds kLineInterval{10};

  std::optional<ProgressBar> bar_;
  double total_ = 0;
  std::chrono::steady_clock::time_point last_print_time_ = std::chrono::steady_clock::now();
};

}  // namespace fieldstone::cli
