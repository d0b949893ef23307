#pragma once

#include <cstdint>
#include <stop_token>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/deadline.h"
#include "common/base/mutex.h"

namespace fieldstone::replication {

// A monotonic counter that one thread advances and others wait for, such as a position in a log,
// with the error that currently keeps it from advancing. Thread-safe.
class Watermark {
 public:
  // `activity` names what advances it, such as "reading from Kafka", for errors and logs.
  Watermark(const char* activity, int64_t value) : activity_(activity), value_(value) {}

  int64_t value() const;
  // Why the value is not advancing, or OK if no error is known.
  absl::Status error() const;

  // Raises the value to at least `value`, and clears the error.
  void Advance(int64_t value);
  // Records `error`, and logs it if it differs from the last.
  void SetError(const absl::Status& error);

  // Waits until the value reaches `target`, for as long as it keeps advancing. Returns UNAVAILABLE
  // on an error, a stall or `stop`.
  absl::Status WaitFor(int64_t target, const std::stop_token& stop) const;
  // Returns whether the value reached `target` by `deadline`.
  bool WaitForWithDeadline(int64_t target, Deadline deadline, const std::stop_token& stop) const;

 private:
  const char* const activity_;
  mutable Mutex mutex_;
  mutable ConditionVariable changed_;
  int64_t value_ ABSL_GUARDED_BY(mutex_);
  absl::Status error_ ABSL_GUARDED_BY(mutex_);
};

// Calls `work` repeatedly until `stop`, with a delay between calls. Reports each error to
// `watermark`.
void RunWithRetries(Watermark& watermark, const std::stop_token& stop,
                    absl::FunctionRef<absl::Status()> work);

inline absl::Status MakeShutdownError() {
  return absl::UnavailableError("the replica is shutting down");
}

}  // namespace fieldstone::replication
