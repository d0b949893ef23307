#pragma once

#include <cstdlib>
#include <iostream>
#include <source_location>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/error_reason.h"
#include "gmock/gmock.h"

// GoogleTest matchers for absl::Status and absl::StatusOr.
namespace fieldstone {

inline constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

inline const absl::Status& GetStatusOf(const absl::Status& status) { return status; }

template <typename T>
const absl::Status& GetStatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

MATCHER(IsOk, "") {
  *result_listener << GetStatusOf(arg);
  return GetStatusOf(arg).ok();
}

// Matches an error with `code` whose message holds `text`.
MATCHER_P2(FailsWith, code, text, "") {
  const absl::Status& status = GetStatusOf(arg);
  *result_listener << status;
  return status.code() == code && std::string(status.message()).find(text) != std::string::npos;
}

// Matches an error with the ErrorReason `reason`.
MATCHER_P(FailsWithReason, reason, "") {
  *result_listener << GetStatusOf(arg);
  return HasReason(GetStatusOf(arg), reason);
}

// Returns the value of `result`, or ends the test program with its error.
template <typename T>
T ValueOrDie(absl::StatusOr<T> result,
             std::source_location location = std::source_location::current()) {
  if (!result.ok()) {
    std::cerr << location.file_name() << ":" << location.line() << ": " << result.status() << "\n";
    std::abort();
  }
  return *std::move(result);
}

}  // namespace fieldstone

#define ASSERT_OK(expression) \
  ASSERT_THAT(::fieldstone::GetStatusOf(expression), ::fieldstone::IsOk())
#define EXPECT_OK(expression) \
  EXPECT_THAT(::fieldstone::GetStatusOf(expression), ::fieldstone::IsOk())
