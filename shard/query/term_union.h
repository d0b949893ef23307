#pragma once

#include <cstdint>
#include <optional>

#include "common/query/compiled_query.h"
#include "common/schema/schema.h"
#include "shard/query/derived_cache.h"
#include "shard/segment/term_record.h"

namespace fieldstone::shard {

// A TermUnion in one segment, as a term record without positions, so that it is scored and pruned
// like any term. `owner` keeps the memory of `record` alive.
struct MaterializedUnion {
  DerivedCache::Handle owner;
  TermRecord record;
};

// Returns nullopt if interrupted, or if the union is not cached and has more than `budget`
// postings. Subtracts the postings that it reads from `budget`. Check the status of `lease`
// afterward.
std::optional<MaterializedUnion> MaterializeUnion(const Segment& segment, const Schema& schema,
                                                  const CompiledQuery& query,
                                                  const TermUnion& term_union, uint64_t& budget,
                                                  DerivedCache& cache, PageLease& lease);

}  // namespace fieldstone::shard
