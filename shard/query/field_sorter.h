#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "fieldstone/shard/v1/plan.pb.h"
#include "shard/query/document_set.h"
#include "shard/segment/column.h"

namespace fieldstone::shard {

// Compares one segment's documents by a search's sort fields, using column ordinals.
class FieldSorter {
 public:
  // The segment's top k is within the union of each set's top k by score.
  struct Partition {
    // Equal to the pagination cursor in every sort field. Only those after the cursor qualify.
    DocumentSet tied_with_cursor;
    // Fewer than k documents, all of which sort before `tied_with_last_key`.
    DocumentSet before_last_key;
    // Equal to the k-th document in every sort field.
    DocumentSet tied_with_last_key;
  };

  // The arguments must outlive the sorter. Check the status of `lease` afterward.
  FieldSorter(const v1::SearchOptions& options, const Segment& segment, PageLease& lease);

  Partition PartitionMatches(const DocumentSet& matches, size_t k) const;
  // Returns the value for Hit::sort_key.
  std::string MakeSortKey(uint32_t document) const;

 private:
  // Returns the ordinal that `document` sorts by for sort field `key`: its smallest, or its largest
  // if descending. Returns 0 if it has no value.
  uint32_t GetOrdinal(int key, uint32_t document) const;
  // These increase in result order. A document's rank is even, so that a `value` that the segment
  // lacks can have an odd rank between two.
  uint64_t GetSortRank(int key, uint32_t document) const;
  uint64_t GetSortRank(int key, const std::string& value) const;

  const v1::SearchOptions& options_;
  const Segment& segment_;
  WorkMeter& meter_;
  std::vector<Column> columns_;
};

}  // namespace fieldstone::shard
