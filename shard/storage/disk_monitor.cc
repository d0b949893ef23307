#include "shard/storage/disk_monitor.h"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/call_deadline.h"
#include "common/base/error_reason.h"
#include "common/base/status_macros.h"

namespace fieldstone::shard {
namespace {

// A disk that writes at least this fast is slow, and not stalled.
constexpr uint64_t kMinDiskBytesPerMillisecond = 4 << 10;
constexpr std::chrono::milliseconds kStallPollInterval{100};

Mutex monitors_mutex;
std::vector<const DiskMonitor*> monitors ABSL_GUARDED_BY(monitors_mutex);

}  // namespace

DiskMonitor::DiskMonitor(std::string directory, std::optional<Clock::duration> timeout)
    : directory_(std::move(directory)), timeout_(timeout) {
  const MutexLock lock(monitors_mutex);
  monitors.push_back(this);
}

DiskMonitor::~DiskMonitor() {
  const MutexLock lock(monitors_mutex);
  std::erase(monitors, this);
}

int DiskMonitor::CountStalledDisks() {
  const MutexLock lock(monitors_mutex);
  return static_cast<int>(std::ranges::count_if(
      monitors, [](const DiskMonitor* monitor) { return !monitor->CheckResponsive().ok(); }));
}

DiskMonitor::Operation::Operation(DiskMonitor& monitor, uint64_t byte_count) : monitor_(monitor) {
  const std::chrono::milliseconds transfer_time(byte_count / kMinDiskBytesPerMillisecond);
  const Deadline expiry =
      monitor_.timeout_ ? Clock::now() + *monitor_.timeout_ + transfer_time : kNoDeadline;
  const MutexLock lock(monitor_.mutex_);
  expiry_ = monitor_.expiries_.insert(monitor_.expiries_.end(), expiry);
}

DiskMonitor::Operation::~Operation() {
  const MutexLock lock(monitor_.mutex_);
  monitor_.expiries_.erase(expiry_);
}

absl::Status DiskMonitor::CheckResponsive() const {
  const MutexLock lock(mutex_);
  if (expiries_.empty() || Clock::now() < std::ranges::min(expiries_)) return absl::OkStatus();
  return MakeErrorWithReason(
      ErrorReason::kDiskStalled,
      absl::StrCat("a write to ", directory_,
                   " has not completed within --disk-timeout; writes resume once it does"));
}

absl::Status DiskMonitor::Poll(absl::FunctionRef<bool(Deadline)> try_until) const {
  const Deadline deadline = GetCallDeadline();
  while (!try_until(std::min(deadline, Clock::now() + kStallPollInterval))) {
    if (!thread_call_deadline) continue;
    RETURN_IF_ERROR(CheckResponsive());
    if (Clock::now() >= deadline) {
      return absl::DeadlineExceededError(
          "the deadline passed while the shard waited for its disk or for indexing");
    }
  }
  return absl::OkStatus();
}

absl::Status DiskMonitor::Wait(ConditionVariable& condition, Mutex& mutex,
                               absl::FunctionRef<bool()> is_done) const {
  return Poll([&](Deadline until) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    return condition.WaitUntil(mutex, until, is_done);
  });
}

absl::Status DiskMonitor::RunLocked(TimedMutex& mutex,
                                    absl::FunctionRef<absl::Status()> function) const {
  absl::Status status;
  RETURN_IF_ERROR(Poll([&](Deadline until) {
    if (!mutex.TryLockUntil(until)) return false;
    const MutexLock lock(mutex, std::adopt_lock);
    status = function();
    return true;
  }));
  return status;
}

}  // namespace fieldstone::shard
