#pragma once

#include <cstdint>
#include <functional>

#include "absl/status/status.h"
#include "common/base/deadline.h"

namespace fieldstone {

// Returns DEADLINE_EXCEEDED if `deadline` has passed.
inline absl::Status CheckDeadline(Deadline deadline) {
  return Clock::now() < deadline ? absl::OkStatus()
                                 : absl::DeadlineExceededError("ran out of time");
}

// Lets a long computation stop at a deadline or on cancellation, without reading the clock in its
// inner loops. Loops charge their work, and the interrupt is polled once per kUnitsPerPoll. The
// first error is final, and whatever was being computed is then incomplete. Not thread-safe.
class WorkMeter {
 public:
  using Interrupt = std::function<absl::Status()>;

  // A unit is a few nanoseconds of work: one posting, position or byte of text.
  static constexpr int64_t kUnitsPerPoll = 1 << 16;

  // Never interrupts.
  WorkMeter() = default;
  explicit WorkMeter(Deadline deadline) : deadline_(deadline) {}

  // Polls `interrupt` too from now on, unless it is null or empty. It must outlive its use.
  void set_interrupt(const Interrupt* interrupt) { interrupt_ = interrupt; }

  // Accounts for `units` of work, and returns whether to continue.
  bool Charge(uint64_t units) {
    units_left_ -= static_cast<int64_t>(units);
    return units_left_ > 0 ? status_.ok() : Poll();
  }

  // Checks the deadline and the interrupt now, and returns whether to continue.
  [[gnu::noinline]] bool Poll() {
    units_left_ = kUnitsPerPoll;
    if (status_.ok() && deadline_ != kNoDeadline) status_ = CheckDeadline(deadline_);
    if (status_.ok() && interrupt_ != nullptr && *interrupt_) status_ = (*interrupt_)();
    return status_.ok();
  }

  void Fail(const absl::Status& cause) { status_.Update(cause); }
  const absl::Status& status() const { return status_; }

 private:
  int64_t units_left_ = kUnitsPerPoll;
  absl::Status status_;
  Deadline deadline_ = kNoDeadline;
  const Interrupt* interrupt_ = nullptr;
};

}  // namespace fieldstone
