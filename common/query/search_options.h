#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/deadline.h"
#include "common/schema/schema.h"
#include "fieldstone/shard/v1/plan.pb.h"
#include "fieldstone/v1/search.pb.h"

// Resolves the parts of a request that refer to attributes into shard.v1.SearchOptions, and
// validates those on a shard. Errors are INVALID_ARGUMENT unless stated otherwise.
namespace fieldstone {

// Returns the index of the attribute `name`. The error lists the schema's attributes.
absl::StatusOr<int> ResolveAttribute(const Schema& schema, const std::string& name);

absl::StatusOr<shard::v1::Condition> ResolveFilter(const v1::Filter& filter, const Schema& schema);

// Fills in the filter, sort fields, boost and aggregations of `options`. `now` is in seconds since
// the Unix epoch. Returns DEADLINE_EXCEEDED if a large filter is not resolved by `deadline`.
absl::Status ResolveSearchOptions(const v1::SearchRequest& request, const Schema& schema,
                                  double now, Deadline deadline, shard::v1::SearchOptions& options);

// These check that every index in a message received from a broker is in range. `owner` describes
// the part of the message that has `attribute`, for the error.
absl::Status ValidateAttributeIndex(const char* owner, uint32_t attribute, const Schema& schema);
absl::Status ValidateCondition(const shard::v1::Condition& condition, const Schema& schema);
absl::Status ValidateSearchOptions(const shard::v1::SearchOptions& options, const Schema& schema,
                                   size_t term_count);

// Returns the fraction of the boost's weight, from 0 to 1, that `value` gets. It uses no logarithm
// or power, so the result is bit-identical on every machine.
double ComputeBoostFraction(const shard::v1::BoostFunction& boost, double value);

}  // namespace fieldstone
