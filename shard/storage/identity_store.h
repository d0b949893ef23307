#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "fieldstone/shard/v1/catalog.pb.h"
#include "fieldstone/storage/v1/log.pb.h"
#include "shard/storage/database.h"

namespace fieldstone::shard {

// Reads and writes the shard-level records of a database: its uid, its position in the replication
// log, and its copy of the catalog. Thread-safe.
class IdentityStore {
 public:
  explicit IdentityStore(Database& database) : database_(database) {}

  // Returns the shard's uid. A replica of `topic` has the uid of its log, or zero until JoinLog().
  // With an empty `topic` the shard is unreplicated, and generates a uid if it has none. Returns
  // FAILED_PRECONDITION if the directory was created with a different `topic`.
  absl::StatusOr<uint64_t> LoadOrCreateUid(const std::string& topic);
  absl::Status JoinLog(uint64_t uid, const storage::v1::LogPosition& position);

  // Permanently converts a replica into an unreplicated shard. Does nothing if it already is one.
  absl::Status DetachFromLog();

  // Returns an empty message if no position is stored.
  absl::StatusOr<storage::v1::LogPosition> ReadLogPosition() const;
  // Not synced. A crash may roll the position back, but never leaves it ahead of earlier writes.
  absl::Status WriteLogPosition(const storage::v1::LogPosition& position);

  // Returns revision 0 if no catalog is stored.
  absl::StatusOr<v1::Catalog> ReadCatalog() const;
  absl::StatusOr<v1::OrphanedCollections> ReadOrphans() const;

  absl::Status CommitCatalog(const v1::Catalog& catalog, const v1::OrphanedCollections& orphans);
  // Returns the ids of the collections with records in `family`, whether or not the catalog lists
  // them.
  absl::StatusOr<std::vector<uint64_t>> ListStoredCollections(size_t family = kStateFamily) const;

 private:
  Database& database_;
};

}  // namespace fieldstone::shard
