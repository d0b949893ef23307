#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "fieldstone/shard/v1/plan.pb.h"
#include "shard/query/segment_search.h"
#include "shard/query/visible_documents.h"
#include "shard/snapshot.h"

namespace fieldstone::shard {

// Fills `candidates` with the words of the `visible` documents at the minimum edit distance from
// `word`, if that is within the limit for its length.
absl::Status FindSpellingCandidates(const Snapshot& snapshot, VisibleDocuments& visible,
                                    std::string_view word, SearchState& state,
                                    v1::SpellingCandidates& candidates);

}  // namespace fieldstone::shard
