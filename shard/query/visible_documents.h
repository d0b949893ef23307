#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "shard/query/document_set.h"
#include "shard/query/segment_search.h"
#include "shard/snapshot.h"

namespace fieldstone::shard {

// The documents whose words a search may reveal: the live ones that pass its filter, whether or not
// they match its query. Check the lease's status afterward. Not thread-safe.
class VisibleDocuments {
 public:
  // The arguments must outlive this object. The plan must have options.
  VisibleDocuments(const Snapshot& snapshot, SearchState& state)
      : snapshot_(snapshot), state_(state), by_segment_(snapshot.segments().size()) {}

  bool Contains(uint32_t segment, uint32_t document);
  // Returns whether any document of `list`, a list of `segment`, is visible.
  bool ContainsAny(uint32_t segment, const ImpactList& list);

 private:
  const DocumentSet& GetSet(uint32_t segment);

  const Snapshot& snapshot_;
  SearchState& state_;
  // Each is computed on first use.
  std::vector<std::optional<DocumentSet>> by_segment_;
};

}  // namespace fieldstone::shard
