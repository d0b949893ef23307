#include "shard/query/field_sorter.h"

#include <algorithm>
#include <queue>
#include <utility>

#include "common/scoring/sort_key.h"

namespace fieldstone::shard {
namespace {

constexpr uint64_t kMissingSortRank = uint64_t{1} << 40;

uint64_t ApplyDirection(uint64_t doubled_ordinal, bool descending) {
  return descending ? kMissingSortRank - doubled_ordinal : doubled_ordinal;
}

}  // namespace

FieldSorter::FieldSorter(const v1::SearchOptions& options, const Segment& segment, PageLease& lease)
    : options_(options), segment_(segment), meter_(lease.meter()) {
  for (const v1::SortField& sort_field : options.sort())
    columns_.emplace_back(segment, sort_field.attribute(), lease);
}

uint32_t FieldSorter::GetOrdinal(int key, uint32_t document) const {
  const bool descending = options_.sort(key).descending();
  uint32_t selected = 0;
  columns_[key].ForEachOrdinal(document, [&](uint32_t ordinal) {
    if (descending || selected == 0) selected = ordinal;
  });
  return selected;
}

uint64_t FieldSorter::GetSortRank(int key, uint32_t document) const {
  const uint64_t ordinal = GetOrdinal(key, document);
  return ordinal == 0 ? kMissingSortRank
                      : ApplyDirection(2 * ordinal, options_.sort(key).descending());
}

uint64_t FieldSorter::GetSortRank(int key, const std::string& value) const {
  if (value.empty()) return kMissingSortRank;
  const Column& column = columns_[key];
  const uint32_t ordinal = column.LowerBound(value);
  const bool present = ordinal <= column.value_count() && column.GetValue(ordinal) == value;
  return ApplyDirection(uint64_t{2} * ordinal - (present ? 0 : 1), options_.sort(key).descending());
}

FieldSorter::Partition FieldSorter::PartitionMatches(const DocumentSet& matches, size_t k) const {
  Partition partition{DocumentSet(segment_), DocumentSet(segment_), matches};
  DocumentSet& tied = partition.tied_with_last_key;
  if (options_.has_after()) {
    std::swap(tied, partition.tied_with_cursor);
    for (int key = 0; key < options_.sort_size(); ++key) {
      const uint64_t cursor_rank = GetSortRank(key, options_.after().sort_values(key));
      partition.tied_with_cursor.ForEach(meter_, [&](uint32_t document) {
        const uint64_t sort_rank = GetSortRank(key, document);
        if (sort_rank != cursor_rank) partition.tied_with_cursor.Remove(document);
        if (sort_rank > cursor_rank) tied.Add(document);
      });
    }
  }
  for (int key = 0; key < options_.sort_size(); ++key) {
    std::priority_queue<uint64_t> best;
    // The documents that were in the top k when visited, a superset of the final top k.
    std::vector<std::pair<uint32_t, uint64_t>> competitive;
    tied.ForEach(meter_, [&](uint32_t document) {
      const uint64_t sort_rank = GetSortRank(key, document);
      if (best.size() == k && sort_rank > best.top()) return;
      competitive.emplace_back(document, sort_rank);
      if (best.size() == k && sort_rank == best.top()) return;
      if (best.size() == k) best.pop();
      best.push(sort_rank);
    });
    tied = DocumentSet(segment_);
    for (const auto& [document, sort_rank] : competitive) {
      if (sort_rank == best.top()) tied.Add(document);
      if (sort_rank >= best.top()) continue;
      partition.before_last_key.Add(document);
      --k;
    }
  }
  return partition;
}

std::string FieldSorter::MakeSortKey(uint32_t document) const {
  std::string sort_key;
  for (int key = 0; key < options_.sort_size(); ++key) {
    const uint32_t ordinal = GetOrdinal(key, document);
    AppendSortValue(ordinal == 0 ? "" : columns_[key].GetValue(ordinal),
                    options_.sort(key).descending(), sort_key);
  }
  return sort_key;
}

}  // namespace fieldstone::shard
