#include "shard/query/top_k_queue.h"

#include <algorithm>

#include "fieldstone/shard/v1/plan.pb.h"
#include "shard/segment/segment.h"

namespace fieldstone::shard {

TopKQueue::TopKQueue(size_t k, Rank floor, std::span<const LiveSegment> segments, PageLease& lease)
    : k_(k), segments_(segments), lease_(lease), threshold_(EncodeRank(floor)), prune_at_size_(k) {
  entries_.reserve(2 * k + 64);
}

void TopKQueue::Reset(const v1::HitCursor* after, bool keep_threshold) {
  after_ = after;
  if (!keep_threshold) threshold_ = 0;
  prune_at_size_ = k_;
  sorted_count_ = 0;
  entries_.clear();
}

bool TopKQueue::SortsAfterCursor(RankKey key, DocAddress address) const {
  const RankKey cursor_key = EncodeRank({after_->exact_title(), after_->score()});
  if (key != cursor_key) return key < cursor_key;
  return segments_[address.segment].segment->GetId(address.document, lease_) > after_->id();
}

std::string_view TopKQueue::ReadId(const Entry& entry) const {
  const DocAddress address = GetAddress(entry);
  return segments_[address.segment].segment->GetId(address.document, lease_);
}

void TopKQueue::Sort() {
  added_.assign(entries_.begin() + static_cast<ptrdiff_t>(sorted_count_), entries_.end());
  SortBestFirst(added_);
  // Merges backward, so that it works in place and stops once the best new entry is stored.
  for (size_t old = sorted_count_, added = added_.size(); added > 0;) {
    const bool old_is_worse = old > 0 && added_[added - 1].IsBetterThan(entries_[old - 1]);
    Entry& destination = entries_[old + added - 1];
    destination = old_is_worse ? entries_[--old] : added_[--added];
  }
}

void TopKQueue::Prune() {
  Sort();
  if (entries_.size() >= k_) RaiseThreshold(entries_[k_ - 1].rank);
  const auto reaches = [this](const Entry& entry) { return entry.rank >= threshold_; };
  entries_.erase(std::ranges::partition_point(entries_, reaches), entries_.end());
  // Bounds the memory when many documents tie.
  if (entries_.size() > 2 * k_ + 256) BreakTies();
  sorted_count_ = entries_.size();
  prune_at_size_ = std::max(k_, sorted_count_ + 1 + sorted_count_ / 4);
}

void TopKQueue::BreakTies() {
  const auto get_segment = [](const Entry& entry) { return GetAddress(entry).segment; };
  const auto end = entries_.begin() + static_cast<ptrdiff_t>(std::min(k_, entries_.size()));
  for (auto tie = entries_.begin(); segments_.size() > 1 && tie < end;) {
    // Each segment's run within a tie is already sorted by id, so merge the runs up to the k-th
    // entry.
    auto run = tie;
    for (const RankKey key = tie->rank; run != entries_.end() && run->rank == key;) {
      const auto next = std::find_if(run, entries_.end(), [&](const Entry& entry) {
        return entry.rank != key || get_segment(entry) != get_segment(*run);
      });
      const auto merged_end = std::min(run, end);
      const auto kept_end = merged_end + std::min(next - run, end - tie);
      if (merged_end != run) std::copy_n(run, kept_end - merged_end, merged_end);
      std::ranges::inplace_merge(tie, merged_end, kept_end, {},
                                 [this](const Entry& e) { return ReadId(e); });
      run = next;
    }
    tie = run;
  }
  entries_.erase(end, entries_.end());
}

std::vector<Hit> TopKQueue::Finish() {
  if (entries_.size() != sorted_count_ || (sorted_count_ > 0 && entries_.back().rank < threshold_))
    Prune();
  // Reading an id takes two dependent cache misses; those of different hits overlap.
  for (const Entry& entry : entries_) {
    const DocAddress address = GetAddress(entry);
    segments_[address.segment].segment->PrefetchId(address.document, lease_);
  }
  BreakTies();
  std::vector<Hit> hits(entries_.size());
  for (size_t i = 0; i < hits.size(); ++i) {
    const Entry& entry = entries_[i];
    hits[i] = {DecodeRank(entry.rank), ReadId(entry), std::bit_cast<uint64_t>(GetAddress(entry))};
    __builtin_prefetch(hits[i].id.data());
  }
  return hits;
}

}  // namespace fieldstone::shard
