#pragma once

#include <span>

#include "shard/query/segment_search.h"
#include "shard/segment/impact_list.h"

namespace fieldstone::shard {

// Replaces `matches` with the documents whose title contains all of `terms`. If `terms` are
// distinct, each impact is an upper bound on the fraction of the title's terms that they cover.
// `matches` is empty if `meter` is interrupted.
void FindTitleMatches(const SegmentSearch& search, std::span<const int> terms, WorkMeter& meter,
                      Impacts& matches);

}  // namespace fieldstone::shard
