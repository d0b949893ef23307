#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "indexer/loader/destination.h"
#include "indexer/loader/directory_scan.h"

namespace fieldstone::indexer {

// Implements --sync: finds the stored documents that came from the paths of a load, and that those
// paths no longer contain. Not thread-safe.
//
// It stores 64-bit hashes to save memory. A collision, which is negligibly unlikely, could only
// keep a stale document or mark a file as read.
class DirectorySync {
 public:
  struct StaleDocument {
    std::string id;
    uint64_t version = 0;
  };

  struct Plan {
    std::vector<StaleDocument> deletions;
    // Describes a path that would lose over half of the documents that it had at Begin(). Empty if
    // there is none.
    std::string mass_deletion;
  };

  // Counts the stored documents of each of `scans`. Call it before the load writes, so that new
  // documents do not dilute the share that is deleted. The arguments must outlive the object.
  absl::Status Begin(std::span<const Scan> scans, const Destination& destination);

  // Records that the input contains a document with `id`.
  void KeepId(const std::string& id);
  // Records that the file at `origin` was read to its end.
  void MarkRead(const Origin& origin);

  // A document is stale if its origin is within one of the scans, its id was not kept, and its file
  // was read or is missing. So a file that was only excluded keeps its documents.
  absl::StatusOr<Plan> PlanDeletions() const;

 private:
  // The indexes of the scans that `origin` lies within.
  std::vector<size_t> FindScans(const Origin& origin) const;

  std::span<const Scan> scans_;
  const Destination* destination_ = nullptr;
  // By the hash of an origin, whose `file` is empty for a directory.
  absl::flat_hash_map<uint64_t, size_t> scan_indexes_;
  std::vector<int64_t> initial_counts_;
  absl::flat_hash_set<uint64_t> kept_id_hashes_;
  absl::flat_hash_set<uint64_t> read_file_hashes_;
};

}  // namespace fieldstone::indexer
