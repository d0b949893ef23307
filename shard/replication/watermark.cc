#include "shard/replication/watermark.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"

namespace fieldstone::replication {

int64_t Watermark::value() const {
  const MutexLock lock(mutex_);
  return value_;
}

absl::Status Watermark::error() const {
  const MutexLock lock(mutex_);
  return error_;
}

void Watermark::Advance(int64_t value) {
  const MutexLock lock(mutex_);
  value_ = std::max(value_, value);
  if (!std::exchange(error_, absl::OkStatus()).ok()) spdlog::info("{} works again", activity_);
  changed_.NotifyAll();
}

void Watermark::SetError(const absl::Status& error) {
  const MutexLock lock(mutex_);
  if (std::exchange(error_, error) != error)
    spdlog::error("{} failed, and will be tried again: {}", activity_,
                  std::string(error.message()));
  changed_.NotifyAll();
}

absl::Status Watermark::WaitFor(int64_t target, const std::stop_token& stop) const {
  constexpr std::chrono::seconds kStallTimeout{6};
  const MutexLock lock(mutex_);
  while (value_ < target) {
    const int64_t before = value_;
    changed_.WaitUntil(
        mutex_, stop, Clock::now() + kStallTimeout,
        [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return value_ > before || !error_.ok(); });
    if (stop.stop_requested()) return MakeShutdownError();
    if (value_ > before) continue;
    if (!error_.ok()) return WithCode(error_, absl::StatusCode::kUnavailable);
    return absl::UnavailableError(
        absl::StrCat(activity_, " makes no progress: at ", value_, ", waiting for ", target));
  }
  return absl::OkStatus();
}

bool Watermark::WaitForWithDeadline(int64_t target, Deadline deadline,
                                    const std::stop_token& stop) const {
  const MutexLock lock(mutex_);
  return changed_.WaitUntil(mutex_, stop, deadline, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return value_ >= target;
  });
}

void RunWithRetries(Watermark& watermark, const std::stop_token& stop,
                    absl::FunctionRef<absl::Status()> work) {
  constexpr std::chrono::milliseconds kRetryDelay{500};
  do {
    if (const absl::Status status = work(); !status.ok() && !stop.stop_requested())
      watermark.SetError(status);
  } while (SleepFor(kRetryDelay, stop));
}

}  // namespace fieldstone::replication
