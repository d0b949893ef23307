#include "shard/query/top_field_collector.h"

#include <algorithm>
#include <bit>

#include "shard/query/field_sorter.h"

namespace fieldstone::shard {

void TopFieldCollector::Collect(const SegmentSearch& search,
                                std::optional<DocumentSet> candidates) {
  const v1::SearchOptions& options = *state_.plan.options;
  const FieldSorter sorter(options, search.segment, state_.lease);
  FieldSorter::Partition partition = sorter.PartitionMatches(*candidates, state_.top_k.k());
  for (DocumentSet* const documents :
       {&partition.tied_with_cursor, &partition.before_last_key, &partition.tied_with_last_key}) {
    if (std::ranges::all_of(documents->ranges(), [](uint64_t bits) { return bits == 0; })) continue;
    state_.top_k.Reset(documents == &partition.tied_with_cursor ? &options.after() : nullptr,
                       /*keep_threshold=*/false);
    score_collector_.Collect(search, std::move(*documents));
    for (Hit& hit : state_.top_k.Finish()) {
      const uint32_t document = std::bit_cast<DocAddress>(hit.address).document;
      hit.sort_key = sort_keys_.emplace_back(sorter.MakeSortKey(document));
      hits_.push_back(hit);
    }
  }
  std::ranges::sort(hits_, RanksBefore);
  hits_.resize(std::min(hits_.size(), state_.top_k.k()));
}

}  // namespace fieldstone::shard
