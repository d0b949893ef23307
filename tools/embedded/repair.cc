#include "tools/embedded/repair.h"

#include <vector>

#include "broker/server/broker.h"
#include "common/base/status_macros.h"
#include "common/shard_api/high_water_mark.h"
#include "shard/shard.h"
#include "shard/storage/repair.h"
#include "shard/storage/shard_directory.h"

namespace fieldstone::embedded {
namespace {

namespace fs = std::filesystem;

// Opening also compares the shards' high-water marks, and gives the newest catalog to the intact
// ones.
absl::StatusOr<v1::GetStatusResponse> ReadDeploymentStatus(const DeploymentOptions& options) {
  ASSIGN_OR_RETURN(const auto deployment, Deployment::Open(options));
  return deployment->broker().GetStatus({});
}

absl::Status RepairSingleShard(const StorageOptions& options, shard::Resources& resources,
                               RepairListener& listener) {
  const fs::path directory = options.directory;
  ASSIGN_OR_RETURN(std::string loss, shard::RepairWriteAheadLog(directory, resources));
  if (loss.empty()) {
    ASSIGN_OR_RETURN(loss, shard::AcceptLostWrites(directory, resources));
  }
  if (loss.empty()) {
    listener.OnNoRecordedLoss(directory);
  } else {
    listener.OnLossAccepted(directory, loss);
  }
  ASSIGN_OR_RETURN(const auto shard,
                   shard::Shard::Open(directory, resources, options.shard_options()));
  const shard::v1::Catalog catalog = shard->Describe().catalog();
  const shard::v1::GetShardStatsResponse sizes = shard->GetShardStats();
  for (const shard::v1::CatalogEntry& entry : catalog.collections()) {
    for (const shard::v1::CollectionSize& size : sizes.collections()) {
      if (size.collection_id() != entry.id()) continue;
      listener.OnCollectionKept(entry.collection().name(), static_cast<double>(size.documents()));
    }
  }
  return absl::OkStatus();
}

absl::Status RepairDataDirectory(const DeploymentOptions& options, shard::Resources& resources,
                                 RepairListener& listener) {
  ASSIGN_OR_RETURN(const std::vector<fs::path> directories,
                   ListShardDirectories(options.directory));
  bool repaired = false;
  for (const fs::path& directory : directories) {
    ASSIGN_OR_RETURN(const std::string loss, shard::RepairWriteAheadLog(directory, resources));
    if (!loss.empty()) listener.OnLossAccepted(directory, loss);
    repaired |= !loss.empty();
  }
  ASSIGN_OR_RETURN(v1::GetStatusResponse status, ReadDeploymentStatus(options));
  bool accepted = false;
  for (int i = 0; i < status.shards_size(); ++i) {
    const std::string loss = GetLostWritesCause(status.shards(i).error());
    if (loss.empty()) continue;
    RETURN_IF_ERROR(shard::AcceptLostWrites(directories[i], resources).status());
    listener.OnLossAccepted(directories[i], loss);
    accepted = true;
  }
  if (accepted) {
    ASSIGN_OR_RETURN(status, ReadDeploymentStatus(options));
  }
  for (const v1::ShardStatus& shard : status.shards()) {
    if (!shard.error().empty()) return absl::FailedPreconditionError(shard.error());
  }
  if (!repaired && !accepted) listener.OnNoLostWrites();
  for (const v1::CollectionStatus& collection : status.collections()) {
    listener.OnCollectionKept(collection.name(), collection.documents());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RepairDirectory(const StorageOptions& storage, RepairListener& listener) {
  DeploymentOptions options{storage};
  options.create_if_missing = false;
  options.preload = false;
  options.no_merge = true;
  shard::Resources resources(options.memory_budget());
  return shard::ShardDirectory::ExistsAt(options.directory)
             ? RepairSingleShard(options, resources, listener)
             : RepairDataDirectory(options, resources, listener);
}

}  // namespace fieldstone::embedded
