#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <variant>

#include "common/base/deadline.h"
#include "common/base/mutex.h"

// Structured logging through spdlog. Messages and fields are escaped, so that they cannot break a
// line or forge a field. Each line carries the trace context of the thread that logs it.
namespace fieldstone::telemetry {

enum class LogFormat : uint8_t { kText, kJson };
enum class LogLevel : uint8_t { kDebug, kInfo, kWarning, kError };

// These apply to everything that is logged through spdlog.
void SetLogFormat(LogFormat format);
void SetLogLevel(LogLevel level);
bool IsLogged(LogLevel level);

struct LogField {
  std::string_view name;
  // A field with empty text is omitted. A duration is written in milliseconds.
  std::variant<std::string_view, int64_t, Clock::duration> value;
};

void Log(LogLevel level, std::string_view message, std::initializer_list<LogField> fields);

// Limits a kind of log line that clients can trigger to ten per second. Thread-safe.
class LogRateLimiter {
 public:
  // Returns nothing if the line must be suppressed, and otherwise the number of lines suppressed
  // since the last one that was allowed.
  std::optional<int64_t> TryAcquire(Deadline now);

 private:
  Mutex mutex_;
  Deadline window_end_ ABSL_GUARDED_BY(mutex_);
  int remaining_lines_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t suppressed_count_ ABSL_GUARDED_BY(mutex_) = 0;
};

// Searches that take at least this long are logged. Modify it only before a server starts.
inline constinit std::optional<Clock::duration> slow_query_threshold;
// Whether logs may contain queries, filters and documents. Modify it only before a server starts.
inline constinit bool log_query_text = false;

// Returns nothing if `elapsed` is below `slow_query_threshold`. Otherwise counts a slow query and
// returns the result of LogRateLimiter::TryAcquire().
std::optional<int64_t> RecordIfSlowQuery(Clock::duration elapsed);

}  // namespace fieldstone::telemetry
