#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/scoring/statistics.h"
#include "shard/segment/segment.h"

namespace fieldstone::shard {

// The deleted or replaced documents of one segment: the complement of Lucene's live docs. Immutable
// and thread-safe.
class DeletedDocs {
 public:
  // Constructs the union of `earlier`, which may be null, and `doc_ids`. Check `lease` afterwards.
  DeletedDocs(const Segment& segment, const DeletedDocs* earlier, std::span<const uint32_t> doc_ids,
              PageLease& lease);

  bool Contains(uint32_t doc_id) const { return all_.Contains(doc_id); }

  // One word per range of 64 documents, with a bit set for each deleted one.
  const std::vector<uint64_t>& by_range() const { return all_.by_range; }
  const Totals& totals() const { return totals_; }

  // Returns the number of deleted documents in `list`.
  uint32_t CountDeleted(const ImpactList& list) const { return all_.CountDeleted(list); }
  // Returns that number for `record.list`, and caches it if the list is long.
  uint32_t CountDeleted(const TermRecord& record) const;

 private:
  struct Bitmap {
    explicit Bitmap(const Segment& segment)
        : by_range(size_t{segment.block_count()} * kFanOut), by_block(segment.block_count()) {}
    bool Contains(uint32_t doc_id) const {
      return ((by_range[doc_id / kFanOut] >> doc_id % kFanOut) & 1) != 0;
    }
    void Add(uint32_t doc_id);
    uint32_t CountDeleted(const ImpactList& list) const;

    std::vector<uint64_t> by_range;
    // For each block, a bitmap of the ranges that have documents.
    std::vector<uint64_t> by_block;
  };
  class CountCache;

  Bitmap all_;
  // The documents that `earlier` lacked. A count that it cached is updated by adding only these.
  Bitmap added_;
  Totals totals_;
  const std::shared_ptr<CountCache> counts_;
  // Null if there was no `earlier`.
  const std::shared_ptr<const CountCache> earlier_counts_;
};

}  // namespace fieldstone::shard
