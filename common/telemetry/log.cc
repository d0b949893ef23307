#include "common/telemetry/log.h"

#include <spdlog/pattern_formatter.h>
#include <spdlog/spdlog.h>

#include <array>
#include <chrono>
#include <iterator>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "common/telemetry/metrics.h"
#include "common/telemetry/trace.h"
#include "common/text/code_points.h"

namespace fieldstone::telemetry {
namespace {

using Buffer = spdlog::memory_buf_t;

const Counter kSlowQueries("fieldstone_slow_queries_total",
                           "Searches, or steps on a shard, that took longer than --slow-query.");

// The fields of the line that this thread is logging. spdlog has no other way to pass them.
constinit thread_local std::span<const LogField> thread_fields;

spdlog::level::level_enum ToSpdlog(LogLevel level) {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::err};
  return kLevels[static_cast<size_t>(level)];
}

void Append(Buffer& out, std::string_view text) { out.append(text.begin(), text.end()); }

// Whether `c` is a control character, a line separator, a bidirectional control or the replacement
// for invalid UTF-8.
bool NeedsEscape(char32_t c) {
  return c < 0x20 || (c >= 0x7F && c <= 0x9F) || (c >= 0x2028 && c <= 0x202E) ||
         (c >= 0x2066 && c <= 0x2069) || c == 0xFFFD;
}

// With `quoted`, the result is a JSON string.
void AppendText(Buffer& out, std::string_view text, bool quoted) {
  if (quoted) out.push_back('"');
  for (size_t offset = 0; offset < text.size();) {
    const size_t start = offset;
    const char32_t c = DecodeCodePoint(text, offset);
    if (NeedsEscape(c)) {
      fmt::format_to(std::back_inserter(out), "\\u{:04x}", static_cast<uint32_t>(c));
    } else {
      if (quoted && (c == '"' || c == '\\')) out.push_back('\\');
      Append(out, text.substr(start, offset - start));
    }
  }
  if (quoted) out.push_back('"');
}

// Formats a line's message and fields.
class MessageFormatter final : public spdlog::custom_flag_formatter {
 public:
  explicit MessageFormatter(bool json) : json_(json) {}

  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<MessageFormatter>(json_);
  }

  void format(const spdlog::details::log_msg& line, const std::tm& /*time*/, Buffer& out) override {
    AppendText(out, {line.payload.data(), line.payload.size()}, /*quoted=*/json_);
    for (const LogField& field : thread_fields) AppendField(out, field);
    if (thread_trace.empty()) return;
    AppendField(out, {"trace_id", thread_trace.trace_id()});
    AppendField(out, {"span_id", thread_trace.span_id()});
  }

 private:
  void AppendField(Buffer& out, const LogField& field) const {
    const auto* const text = std::get_if<std::string_view>(&field.value);
    if (text != nullptr && text->empty()) return;
    Append(out, json_ ? ",\"" : " ");
    Append(out, field.name);
    Append(out, json_ ? "\":" : "=");
    if (text != nullptr) {
      AppendText(out, *text, /*quoted=*/true);
    } else if (const auto* const number = std::get_if<int64_t>(&field.value)) {
      Append(out, std::to_string(*number));
    } else {
      const std::chrono::duration<double, std::milli> time = std::get<Clock::duration>(field.value);
      fmt::format_to(std::back_inserter(out), "{:.3f}", time.count());
    }
  }

  const bool json_;
};

}  // namespace

void SetLogFormat(LogFormat format) {
  const bool json = format == LogFormat::kJson;
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<MessageFormatter>('*', json).set_pattern(
      json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%e%z","level":"%l","message":%*})"
           : "%Y-%m-%dT%H:%M:%S.%e%z %^%l%$ %*");
  spdlog::set_formatter(std::move(formatter));
}

void SetLogLevel(LogLevel level) { spdlog::set_level(ToSpdlog(level)); }

bool IsLogged(LogLevel level) { return spdlog::should_log(ToSpdlog(level)); }

void Log(LogLevel level, std::string_view message, std::initializer_list<LogField> fields) {
  thread_fields = {fields.begin(), fields.size()};
  spdlog::log(ToSpdlog(level), "{}", message);
  thread_fields = {};
}

std::optional<int64_t> LogRateLimiter::TryAcquire(Deadline now) {
  constexpr int kLinesPerSecond = 10;
  const MutexLock lock(mutex_);
  if (now >= window_end_) {
    window_end_ = now + std::chrono::seconds(1);
    remaining_lines_ = kLinesPerSecond;
  }
  if (remaining_lines_ == 0) {
    ++suppressed_count_;
    return std::nullopt;
  }
  --remaining_lines_;
  return std::exchange(suppressed_count_, 0);
}

std::optional<int64_t> RecordIfSlowQuery(Clock::duration elapsed) {
  if (!slow_query_threshold || elapsed < *slow_query_threshold) return std::nullopt;
  static LogRateLimiter limiter;
  kSlowQueries.Add();
  return limiter.TryAcquire(Clock::now());
}

}  // namespace fieldstone::telemetry
