#pragma once

#include <string_view>
#include <utility>

namespace fieldstone::telemetry {

inline constexpr char kTraceparentHeader[] = "traceparent";
inline constexpr char kTracestateHeader[] = "tracestate";

// A caller's W3C trace context. Fieldstone records no spans, so it passes this on unchanged.
struct Trace {
  // The result refers to the arguments. It is empty if `parent` is malformed; a malformed `state`
  // is dropped.
  static Trace Parse(std::string_view parent, std::string_view state = {});

  bool empty() const { return parent.empty(); }
  // Hexadecimal ids. The trace must not be empty().
  std::string_view trace_id() const { return parent.substr(3, 32); }
  std::string_view span_id() const { return parent.substr(36, 16); }

  std::string_view parent;
  std::string_view state;
};

// The trace context of the call that this thread is serving. Log lines and shard calls carry it.
inline constinit thread_local Trace thread_trace;

// Sets `thread_trace` for as long as it lives.
class TraceScope {
 public:
  explicit TraceScope(const Trace& trace) : outer_(std::exchange(thread_trace, trace)) {}
  TraceScope(const TraceScope&) = delete;
  TraceScope& operator=(const TraceScope&) = delete;
  ~TraceScope() { thread_trace = outer_; }

 private:
  const Trace outer_;
};

}  // namespace fieldstone::telemetry
