#pragma once

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "shard/query/derived_cache.h"
#include "shard/segment/word_list.h"

namespace fieldstone::shard {

// Traverses a segment's words in order as a trie, using a skip table that it caches. `visit`
// receives a word and the length of the prefix that it shares with the previously visited word. It
// returns a prefix length: later words that share that many bytes with this one are skipped.
void WalkWordTrie(
    const Segment& segment, DerivedCache& cache, PageLease& lease,
    absl::FunctionRef<size_t(const WordCursor& word, size_t shared_prefix_bytes)> visit);

}  // namespace fieldstone::shard
