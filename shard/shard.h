#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "fieldstone/shard/v1/shard.pb.h"
#include "shard/resources.h"
#include "shard/shard_options.h"

namespace fieldstone {
class BackupSource;
}

namespace fieldstone::shard {

class ShardState;
class Snapshot;

// One shard: a data directory with a partition of every collection. The methods that take a request
// implement the RPCs of ShardService, and block until they complete. A replica writes through
// ReplicaStore instead. Thread-safe.
class Shard {
 public:
  // Opens `directory`, creating it if necessary, and returns once every acknowledged write is
  // searchable. `log_topic` is a replica's Kafka topic, or empty for an unreplicated shard, and
  // must be the same each time a directory is opened. A shard that is behind its own high-water
  // mark opens and reports that in Describe(), but serves nothing.
  //
  // Returns FAILED_PRECONDITION if `directory` is locked by another process, has an unsupported
  // format, or is not a shard's.
  static absl::StatusOr<std::unique_ptr<Shard>> Open(const std::filesystem::path& directory,
                                                     Resources& resources,
                                                     const ShardOptions& options = {},
                                                     const std::string& log_topic = {});

  // Stores in-memory segments and flushes, so that the next Open() is fast. No call may be in
  // progress, and no snapshot may still be held.
  ~Shard();

  v1::DescribeResponse Describe() const;
  v1::ExchangeMarksResponse ExchangeMarks(const v1::ExchangeMarksRequest& request);
  absl::Status StoreCatalog(const v1::StoreCatalogRequest& request);
  absl::StatusOr<v1::WriteResponse> Write(const v1::WriteRequest& request);
  absl::StatusOr<v1::DeleteWhereResponse> DeleteWhere(const v1::DeleteWhereRequest& request);
  absl::StatusOr<v1::GetResponse> Get(const v1::GetRequest& request) const;
  // Calls `send` with each message of the stream, until that returns an error.
  absl::Status Dump(const v1::DumpRequest& request,
                    const std::function<absl::Status(v1::DumpResponse&)>& send) const;
  absl::StatusOr<v1::ReadChangesResponse> ReadChanges(const v1::ReadChangesRequest& request) const;
  absl::StatusOr<v1::CheckResponse> Check(const v1::CheckRequest& request);
  // Stops early once `cancelled` returns true.
  absl::StatusOr<v1::CountTermsResponse> CountTerms(const v1::CountTermsRequest& request,
                                                    const std::function<bool()>& cancelled) const;
  absl::Status Compact(const v1::CompactRequest& request);
  v1::GetShardStatsResponse GetShardStats() const;
  // Returns UNAVAILABLE while the disk is stalled. See DiskMonitor.
  absl::Status CheckDiskResponsive() const;

  // Returns the current snapshot of the `target` collection, without waiting for any write. A
  // `lease` of 0 also leases it for later pages. Any other `lease` renews and returns the leased
  // snapshot of that generation, or fails with PAGE_TOKEN_EXPIRED.
  absl::StatusOr<std::shared_ptr<const Snapshot>> Acquire(
      const v1::Target& target, std::optional<uint64_t> lease = std::nullopt) const;

  BackupSource& backup_source();

  // Makes current and future calls that wait for a merge return UNAVAILABLE, for a fast shutdown.
  void StopMerging();

 private:
  friend class ReplicaStore;

  explicit Shard(std::unique_ptr<ShardState> state);

  const std::unique_ptr<ShardState> state_;
};

}  // namespace fieldstone::shard
