#include "tools/cli/progress_bar.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include "absl/strings/str_format.h"
#include "tools/cli/output.h"

namespace fieldstone::cli {
namespace {

std::string FormatBar(double fraction) {
  constexpr int kWidth = 20;
  fraction = std::min(1.0, fraction);
  const std::string filled(static_cast<size_t>(fraction * kWidth), '#');
  return absl::StrFormat("[%-*s] %3.0f%%", kWidth, filled, fraction * 100);
}

}  // namespace

ProgressBar::ProgressBar(std::optional<uint64_t> total_bytes)
    : total_bytes_(total_bytes), visible_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() { Draw(""); }

void ProgressBar::Update(int64_t documents, uint64_t bytes) {
  const MutexLock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (!ShouldRedraw(now)) return;

  const auto done = static_cast<double>(bytes);
  std::string amount = FormatBytes(done);
  if (total_bytes_ && *total_bytes_ > 0)
    amount = FormatBar(done / static_cast<double>(*total_bytes_));
  const auto count = static_cast<double>(documents);
  const double seconds = std::chrono::duration<double>(now - start_).count();
  Draw(absl::StrFormat("%s  %s  %s/s", amount, FormatCount(count, "document"),
                       FormatCount(count / seconds)));
}

void ProgressBar::UpdateStage(double fraction, std::string_view stage) {
  const MutexLock lock(mutex_);
  if (ShouldRedraw(std::chrono::steady_clock::now()))
    Draw(FormatBar(fraction).append("  ").append(stage));
}

void ProgressBar::PrintMessage(std::string_view line) {
  const MutexLock lock(mutex_);
  Draw("");
  PrintToStderr(line);
}

bool ProgressBar::ShouldRedraw(std::chrono::steady_clock::time_point now) {
  if (!visible_ || now < next_draw_time_) return false;
  next_draw_time_ = now + std::chrono::milliseconds(100);
  return true;
}

void ProgressBar::Draw(std::string_view text) const {
  if (visible_) absl::FPrintF(stderr, "\r%s\x1b[K", std::string(text));
}

}  // namespace fieldstone::cli
