#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "shard/segment/live_segment.h"
#include "shard/segment/page.h"
#include "shard/segment/term_record.h"

namespace fieldstone::shard {

// Iterates over the terms of several segments in byte order, like Lucene's MultiTermsEnum. It reads
// pages without adding them to the page cache. Not thread-safe.
class MergedTermIterator {
 public:
  // One segment's position in the iteration.
  struct Cursor {
    // The index into `segments`.
    size_t segment = 0;
    std::string_view term;
    TermRecord record;
    // Empty unless `with_positions`.
    Page positions;
    Page terms;
    uint32_t next_page = 0;
  };

  // `segments` must outlive the iterator.
  MergedTermIterator(std::span<const LiveSegment> segments, bool with_positions);

  // Moves to the next term, or returns false at the end.
  absl::StatusOr<bool> Next();

  std::string_view term() const { return matching_cursors_.front()->term; }
  // The cursors of the segments that contain term(), in the order of `segments`.
  const std::vector<Cursor*>& matching_cursors() const { return matching_cursors_; }

 private:
  absl::StatusOr<bool> Advance(Cursor& cursor);

  std::span<const LiveSegment> segments_;
  bool with_positions_;
  std::vector<Cursor> cursors_;
  std::vector<Cursor*> matching_cursors_;
  std::vector<Cursor*> heap_;
};

}  // namespace fieldstone::shard
