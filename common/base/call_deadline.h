#pragma once

#include <optional>
#include <utility>

#include "common/base/deadline.h"

namespace fieldstone {

// The deadline of the call that this thread is serving, which is kNoDeadline if the caller set
// none. Unset on background threads, whose waits are never interrupted.
inline constinit thread_local std::optional<Deadline> thread_call_deadline;

inline Deadline GetCallDeadline() { return thread_call_deadline.value_or(kNoDeadline); }

// Sets `thread_call_deadline` for its lifetime.
class CallDeadlineScope {
 public:
  explicit CallDeadlineScope(Deadline deadline)
      : outer_(std::exchange(thread_call_deadline, deadline)) {}
  CallDeadlineScope(const CallDeadlineScope&) = delete;
  CallDeadlineScope& operator=(const CallDeadlineScope&) = delete;
  ~CallDeadlineScope() { thread_call_deadline = outer_; }

 private:
  const std::optional<Deadline> outer_;
};

}  // namespace fieldstone
