#include "tools/cli/document_progress.h"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "tools/cli/output.h"

namespace fieldstone::cli {

void DocumentProgress::Update(double done, double total) {
  // A total of zero would make the bar count bytes.
  if (!bar_ || total != total_) bar_.emplace(static_cast<uint64_t>(std::max(total, 1.0)));
  total_ = total;
  done = std::min(done, total);
  bar_->Update(static_cast<int64_t>(done), static_cast<uint64_t>(done));

  const auto now = std::chrono::steady_clock::now();
  if (now - last_print_time_ < kLineInterval || isatty(STDERR_FILENO) != 0) return;
  last_print_time_ = now;
  PrintToStderr(FormatCount(done) + " of " + FormatCount(total, "document"));
}

void DocumentProgress::PrintMessage(std::string_view line) {
  if (bar_) return bar_->PrintMessage(line);
  PrintToStderr(line);
}

}  // namespace fieldstone::cli
