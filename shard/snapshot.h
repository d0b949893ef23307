#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/schema/schema.h"
#include "common/scoring/profile.h"
#include "common/scoring/statistics.h"
#include "shard/segment/live_segment.h"

namespace fieldstone {
namespace v1 {
class Document;
}
namespace shard {

namespace v1 {
class DfDeltas;
}

class DocumentSnapshot;
class Resources;

// A point-in-time view of one collection on one shard: its segments, their deletions and the stored
// documents. Immutable and thread-safe.
class Snapshot {
 public:
  // The df deltas that led to each of the last few generations, oldest first. The last led to this
  // one.
  using History = std::vector<std::shared_ptr<const v1::DfDeltas>>;

  Snapshot(std::shared_ptr<const Schema> schema, Resources& resources, uint64_t generation,
           std::vector<LiveSegment> segments, std::shared_ptr<const DocumentSnapshot> documents,
           History history = {});

  const Schema& schema() const { return *schema_; }
  const Totals& totals() const { return totals_; }

  // Increases by one whenever the live documents change, so snapshots that differ only by a merge
  // share it. It does not repeat after a restart. A hit's address is valid only for the Snapshot
  // object that produced it.
  uint64_t generation() const { return generation_; }
  const History& history() const { return history_; }

  // Returns the document at a Hit::address that came from this snapshot, in its `json` form.
  // INVALID_ARGUMENT if there is no such address.
  absl::StatusOr<fieldstone::v1::Document> Fetch(uint64_t address) const;

  // Calls `visit` with each term of a live document and its df, in byte order, until it returns
  // false. Reads the whole index: tens of milliseconds for a million terms.
  absl::Status ForEachTerm(const std::function<bool(std::string_view, uint64_t)>& visit) const;

  // Oldest first.
  const std::vector<LiveSegment>& segments() const { return segments_; }
  const std::shared_ptr<const DocumentSnapshot>& documents() const { return documents_; }
  Resources& resources() const { return resources_; }

 private:
  std::shared_ptr<const Schema> schema_;
  Resources& resources_;
  uint64_t generation_;
  std::vector<LiveSegment> segments_;
  std::shared_ptr<const DocumentSnapshot> documents_;
  Totals totals_;
  History history_;
};

}  // namespace shard
}  // namespace fieldstone
