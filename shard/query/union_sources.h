#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/query/compiled_query.h"
#include "common/text/language.h"
#include "shard/segment/segment.h"

namespace fieldstone::shard {

// One term that contributes postings to a union.
struct UnionSource {
  std::string term;
  TermRecord record;
  // 1 or 0 for each posting, if only documents with certain surface forms of the term contribute.
  // Empty means all postings.
  std::vector<uint8_t> selected;
};

// Returns the terms of `segment` that `term_union` expands to, or nullopt if they have more than
// `budget` postings. Subtracts their postings from `budget`. Check the status of `lease` afterward.
std::optional<std::vector<UnionSource>> FindUnionSources(const Segment& segment,
                                                         const Language& language,
                                                         const CompiledQuery& query,
                                                         const TermUnion& term_union,
                                                         uint64_t& budget, PageLease& lease);

}  // namespace fieldstone::shard
