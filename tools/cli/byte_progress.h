#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tools/cli/output.h"

namespace fieldstone::cli {

// A progress callback that prints a byte count to standard error every ten seconds. Not
// thread-safe.
class ByteProgress {
 public:
  // `action` begins each line, and is a past participle such as "Verified".
  explicit ByteProgress(std::string action) : action_(std::move(action)) {}

  void operator()(uint64_t done, uint64_t total) {
    const auto now = std::chrono::steady_clock::now();
    if (now < last_print_time_ + std::chrono::seconds(10)) return;
    last_print_time_ = now;
    PrintToStderr(absl::StrCat(action_, " ", FormatBytes(static_cast<double>(done)), " of ",
                               FormatBytes(static_cast<double>(total)), "."));
  }

 private:
  std::string action_;
  std::chrono::steady_clock::time_point last_print_time_ = std::chrono::steady_clock::now();
};

}  // namespace fieldstone::cli
