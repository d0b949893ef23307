#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

// Returns the absl::Status `expression` from the enclosing function unless it is OK.
#define RETURN_IF_ERROR(expression)                                        \
  do {                                                                     \
    if (absl::Status failure = (expression); !failure.ok()) [[unlikely]] { \
      return failure;                                                      \
    }                                                                      \
  } while (false)

// Moves the value of the absl::StatusOr `expression` into `target`, which may be a declaration, or
// returns its error from the enclosing function.
#define ASSIGN_OR_RETURN(target, expression) \
  FIELDSTONE_ASSIGN_OR_RETURN(FIELDSTONE_JOIN(result_on_line_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot be put in parentheses.
#define FIELDSTONE_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                                   \
  if (!result.ok()) [[unlikely]] {                              \
    return std::move(result).status();                          \
  }                                                             \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define FIELDSTONE_JOIN(a, b) FIELDSTONE_JOIN_EXPANDED(a, b)
#define FIELDSTONE_JOIN_EXPANDED(a, b) a##b
