#include "common/telemetry/trace.h"

#include <algorithm>
#include <cstddef>

namespace fieldstone::telemetry {
namespace {

// Version, trace id, span id and flags.
constexpr std::string_view kTraceparentPattern =
    "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";

bool MatchesPattern(char pattern, char c) {
  return pattern == 'x' ? (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f') : c == pattern;
}

bool IsZero(std::string_view id) { return id.find_first_not_of('0') == std::string_view::npos; }

// Whether `header` is short enough, and valid, as a gRPC metadata value.
bool CanForward(std::string_view header) {
  constexpr size_t kMaxBytes = 512;
  return header.size() <= kMaxBytes &&
         std::ranges::all_of(header, [](char c) { return c >= ' ' && c <= '~'; });
}

}  // namespace

Trace Trace::Parse(std::string_view parent, std::string_view state) {
  if (!std::ranges::equal(kTraceparentPattern, parent.substr(0, kTraceparentPattern.size()),
                          MatchesPattern))
    return {};
  // Later versions may append fields.
  const std::string_view rest = parent.substr(kTraceparentPattern.size());
  if (!rest.empty() && (parent.starts_with("00") || rest[0] != '-' || !CanForward(rest))) return {};
  const Trace trace{.parent = parent, .state = CanForward(state) ? state : std::string_view()};
  if (parent.starts_with("ff") || IsZero(trace.trace_id()) || IsZero(trace.span_id())) return {};
  return trace;
}

}  // namespace fieldstone::telemetry
