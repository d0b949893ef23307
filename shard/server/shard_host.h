#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "shard/shard.h"

namespace fieldstone::shard {

// Whether a shard can serve searches, and whether their results are current.
enum class ServingState : uint8_t { kCurrent, kLagging, kRebuilding };

// A shard as the RPC handlers see it. The virtual methods are the operations that replication
// changes; this base class implements them for a shard without replicas. Thread-safe.
class ShardHost {
 public:
  // `shard` must outlive this.
  explicit ShardHost(Shard& shard) : shard_(shard) {}
  virtual ~ShardHost() = default;

  Shard& shard() const { return shard_; }
  // Cheap enough to call for every search.
  virtual ServingState serving_state() const { return ServingState::kCurrent; }
  // For health checks: whether this server could take over the load of the shard's other replicas.
  virtual bool IsReady() const { return serving_state() != ServingState::kRebuilding; }
  // Returns once the shard holds every write that was acknowledged before the call.
  virtual absl::Status CatchUp() { return absl::OkStatus(); }

  virtual v1::DescribeResponse Describe() const { return shard_.Describe(); }
  virtual v1::GetShardStatsResponse GetShardStats() const { return shard_.GetShardStats(); }
  virtual absl::StatusOr<v1::AcquireLeadershipResponse> AcquireLeadership() {
    return absl::FailedPreconditionError("the shard is not a replica: start it with --cluster");
  }
  virtual absl::Status StoreCatalog(const v1::StoreCatalogRequest& request) {
    return shard_.StoreCatalog(request);
  }
  virtual absl::StatusOr<v1::WriteResponse> Write(const v1::WriteRequest& request) {
    return shard_.Write(request);
  }
  virtual absl::StatusOr<v1::DeleteWhereResponse> DeleteWhere(
      const v1::DeleteWhereRequest& request) {
    return shard_.DeleteWhere(request);
  }
  virtual absl::StatusOr<v1::ReadChangesResponse> ReadChanges(
      const v1::ReadChangesRequest& request) {
    return shard_.ReadChanges(request);
  }

  // Fails current and future calls that could block for long, for a prompt shutdown.
  virtual void Interrupt() { shard_.StopMerging(); }

 private:
  Shard& shard_;
};

inline absl::Status RebuildingError() {
  return absl::UnavailableError("the replica is rebuilding from Kafka");
}

}  // namespace fieldstone::shard
