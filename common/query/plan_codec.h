#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "common/query/search_plan.h"

// Converts a SearchPlan to and from a serialized shard.v1.Plan. A broker encodes a plan once and
// sends the same bytes to every remote shard. The functions are thread-safe.
namespace fieldstone {

// Replaces `bytes` with the encoding of `plan`. Equal plans have equal encodings.
void EncodePlan(const SearchPlan& plan, std::string& bytes);

// Decodes untrusted `bytes` into `plan`, which must be default-constructed. Returns
// INVALID_ARGUMENT if they do not parse, exceed a limit, or refer to a term, field or attribute
// that the query or `schema` does not have.
absl::Status DecodePlan(std::string_view bytes, const Schema& schema, SearchPlan& plan);

// Returns a hash of the plan's query and profile that is equal in all processes, for page tokens.
uint64_t HashQueryAndProfile(const SearchPlan& plan);

}  // namespace fieldstone
