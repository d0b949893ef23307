#include "shard/query/rank_sort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <utility>
#include <vector>

namespace fieldstone::shard {
namespace {

// A bucket of at most this size is left to the insertion sort.
constexpr size_t kInsertionSortThreshold = 12;
constexpr size_t kMaxSortBuckets = 2048;

// Moves each entry to within kInsertionSortThreshold of its final index. All `entries` are equal in
// the keys before `key`. `scratch` has space for all of them.
void BucketSort(std::span<RankedEntry> entries, uint64_t RankedEntry::* key, RankedEntry* scratch) {
  uint64_t min_key = UINT64_MAX;
  uint64_t max_key = 0;
  for (const RankedEntry& entry : entries) {
    min_key = std::min(min_key, entry.*key);
    max_key = std::max(max_key, entry.*key);
  }
  if (min_key == max_key) {
    if (key == &RankedEntry::rank) BucketSort(entries, &RankedEntry::tie, scratch);
    return;
  }
  const int bits = std::bit_width(std::min(2 * entries.size(), kMaxSortBuckets - 1));
  const int shift = std::max(static_cast<int>(std::bit_width(max_key - min_key)) - bits, 0);
  const auto get_bucket = [=](const RankedEntry& entry) { return (max_key - entry.*key) >> shift; };

  std::array<uint32_t, kMaxSortBuckets> storage;
  const std::span next(storage.data(), ((max_key - min_key) >> shift) + 1);
  std::ranges::fill(next, 0);
  uint32_t max_bucket_size = 0;
  for (const RankedEntry& entry : entries)
    max_bucket_size = std::max(max_bucket_size, ++next[get_bucket(entry)]);
  uint32_t start = 0;
  for (uint32_t& index : next) start += std::exchange(index, start);
  for (const RankedEntry& entry : entries) scratch[next[get_bucket(entry)]++] = entry;
  std::copy_n(scratch, entries.size(), entries.begin());
  if (max_bucket_size <= kInsertionSortThreshold) return;

  start = 0;
  for (const uint32_t end : next) {
    if (end - start > kInsertionSortThreshold)
      BucketSort(entries.subspan(start, end - start), key, scratch);
    start = end;
  }
}

}  // namespace

void SortBestFirst(std::span<RankedEntry> entries) {
  if (entries.size() > kInsertionSortThreshold) {
    thread_local std::vector<RankedEntry> scratch;
    if (scratch.size() < entries.size()) scratch.resize(entries.size());
    BucketSort(entries, &RankedEntry::rank, scratch.data());
  }
  for (size_t i = 1; i < entries.size(); ++i) {
    const RankedEntry entry = entries[i];
    size_t index = i;
    for (; index > 0 && entry.IsBetterThan(entries[index - 1]); --index)
      entries[index] = entries[index - 1];
    entries[index] = entry;
  }
}

}  // namespace fieldstone::shard
