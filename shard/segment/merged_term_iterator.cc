#include "shard/segment/merged_term_iterator.h"

#include <algorithm>
#include <tuple>

#include "common/base/status_macros.h"
#include "shard/segment/segment.h"

namespace fieldstone::shard {

MergedTermIterator::MergedTermIterator(std::span<const LiveSegment> segments, bool with_positions)
    : segments_(segments), with_positions_(with_positions), cursors_(segments.size()) {
  for (size_t i = 0; i < cursors_.size(); ++i) {
    cursors_[i].segment = i;
    matching_cursors_.push_back(&cursors_[i]);
  }
}

absl::StatusOr<bool> MergedTermIterator::Advance(Cursor& cursor) {
  const Segment& segment = *segments_[cursor.segment].segment;
  const char* next = cursor.record.end();
  if (cursor.next_page == 0 || next == cursor.terms.data() + cursor.terms.size()) {
    if (cursor.next_page == segment.info().term_pages()) return false;
    const uint32_t page = cursor.next_page++;
    ASSIGN_OR_RETURN(cursor.terms, segment.pages().Copy(segment.layout().terms(page)));
    if (with_positions_) {
      ASSIGN_OR_RETURN(cursor.positions, segment.pages().Copy(segment.layout().positions(page)));
    }
    next = cursor.terms.data();
  }
  cursor.term = TermRecord::ReadTerm(next);
  cursor.record = TermRecord(next, segment.columns(), segment.block_count());
  cursor.record.term_page = cursor.next_page - 1;
  return true;
}

absl::StatusOr<bool> MergedTermIterator::Next() {
  const auto is_greater = [](const Cursor* a, const Cursor* b) {
    return std::tie(a->term, a->segment) > std::tie(b->term, b->segment);
  };
  for (Cursor* const cursor : matching_cursors_) {
    ASSIGN_OR_RETURN(const bool has_term, Advance(*cursor));
    if (!has_term) continue;
    heap_.push_back(cursor);
    std::ranges::push_heap(heap_, is_greater);
  }
  matching_cursors_.clear();
  while (!heap_.empty() && (matching_cursors_.empty() || heap_.front()->term == term())) {
    std::ranges::pop_heap(heap_, is_greater);
    matching_cursors_.push_back(heap_.back());
    heap_.pop_back();
  }
  return !matching_cursors_.empty();
}

}  // namespace fieldstone::shard
