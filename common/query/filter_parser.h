#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "fieldstone/v1/filter.pb.h"

namespace fieldstone {

inline constexpr int kMaxFilterDepth = 32;

// Parses a filter expression. Returns INVALID_ARGUMENT with the expected token and its location.
//
//   filter      = conjunction { OR conjunction }
//   conjunction = unary { AND unary }
//   unary       = NOT unary | ( filter ) | name EXISTS | name [NOT] IN ( value {, value} )
//               | name (= | : | != | < | <= | > | >=) value
//
// Keywords are case-insensitive. A value that contains a space, comma or parenthesis must be
// quoted; inside quotes, a backslash escapes a quote or a backslash. An unquoted null, in any case,
// stands for a missing value: `a = null` means `NOT a EXISTS`.
absl::StatusOr<v1::Filter> ParseFilter(std::string_view text);

}  // namespace fieldstone
