#include "broker/server/cluster_backup_client.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "broker/catalog/cluster.h"
#include "common/base/error_reason.h"
#include "common/base/excerpt.h"
#include "common/base/status_macros.h"

namespace fieldstone::broker {
namespace {

namespace wire = shard::v1;
using Leases = google::protobuf::RepeatedPtrField<v1::BackupLease>;

// Looks the replica up in the broker's own list, so that a lease cannot direct it to another
// address.
absl::StatusOr<std::shared_ptr<BackupSource>> FindLeaseHolder(const Cluster& cluster,
                                                              const v1::BackupLease& lease) {
  if (lease.shard() < 0 || lease.shard() >= cluster.shards.size()) {
    return absl::InvalidArgumentError(absl::StrCat("there is no shard ", lease.shard(),
                                                   ": expected a lease.shard from 0 to ",
                                                   cluster.shards.size() - 1));
  }
  for (ShardCopy& copy : cluster.shards.client(lease.shard()).ListCopies()) {
    if (copy.replica == lease.replica()) return std::move(copy.source);
  }
  return absl::NotFoundError(absl::StrCat("shard ", lease.shard(), " has no replica ",
                                          QuoteExcerpt(lease.replica()),
                                          ": take the backup again"));
}

absl::Status UpdateLeases(const Cluster& cluster, const Leases& leases, bool end) {
  std::map<int, const v1::BackupLease*> by_shard;
  std::vector<int> shards;
  for (const v1::BackupLease& lease : leases) {
    if (lease.shard() < 0 || lease.shard() >= cluster.shards.size() ||
        !by_shard.emplace(lease.shard(), &lease).second) {
      return absl::InvalidArgumentError(
          absl::StrCat("a lease has the unknown or repeated shard ", lease.shard(),
                       ": give at most one lease for each of the shards"));
    }
    shards.push_back(lease.shard());
  }
  return cluster.fan_out.Run(shards, [&](int shard) -> absl::Status {
    const v1::BackupLease& lease = *by_shard.at(shard);
    ASSIGN_OR_RETURN(const auto holder, FindLeaseHolder(cluster, lease));
    wire::UpdateLeaseRequest update;
    update.set_lease_id(lease.id());
    update.set_end(end);
    return holder->UpdateLease(update);
  });
}

// Tries the shard's copies in turn, healthy and preferred ones first. Returns ABORTED if all fail
// and one had another catalog revision.
absl::StatusOr<v1::ShardFiles> PinAnyCopy(ShardClient& shard, const wire::PinFilesRequest& pin,
                                          const v1::BeginBackupRequest& request) {
  std::vector<ShardCopy> copies = shard.ListCopies();
  std::ranges::stable_sort(copies, {}, [&](const ShardCopy& copy) {
    const bool preferred = std::ranges::count(request.preferred_replicas(), copy.replica) > 0;
    return std::pair(!copy.is_healthy, !preferred);
  });
  // Determines the code and reason of the result.
  absl::Status error = absl::UnavailableError("it has no address");
  std::vector<std::string> causes;
  for (const ShardCopy& copy : copies) {
    absl::StatusOr<wire::PinFilesResponse> pinned = copy.source->PinFiles(pin);
    if (pinned.ok()) {
      pinned->mutable_files()->mutable_lease()->set_replica(copy.replica);
      return std::move(*pinned->mutable_files());
    }
    if (copy.replica.empty()) return pinned.status();
    if (!absl::IsAborted(error)) error = pinned.status();
    causes.push_back(absl::StrCat("replica ", copy.replica, ": ", pinned.status().message()));
  }
  return causes.empty() ? error : WithMessage(error, absl::StrJoin(causes, "; "));
}

// Every shard's files must hold the same catalog revision. Otherwise the newest could name a
// re-indexed collection of which a shard that was pinned earlier has only a part.
absl::StatusOr<v1::BeginBackupResponse> PinAllShards(const Cluster& cluster,
                                                     const ClusterView& view,
                                                     const v1::BeginBackupRequest& request) {
  RETURN_IF_ERROR(view.CheckCatalogIsLatest());
  for (const ClusterView::Shard& shard : view.shards) {
    RETURN_IF_ERROR(shard.rpc_error);
    RETURN_IF_ERROR(shard.state_error);
  }
  v1::BeginBackupResponse response;
  response.set_deployment_id(view.shards[0].uid);
  for (const wire::CatalogEntry& entry : view.catalog.collections()) {
    response.add_collections(entry.collection().name());
  }
  while (response.shards_size() < std::ssize(view.shards)) response.add_shards();
  absl::Status status = cluster.fan_out.Run(
      cluster.shards.first_numbers(response.shards_size()), [&](int shard) -> absl::Status {
        wire::PinFilesRequest pin;
        pin.set_shard_uid(view.shards[shard].uid);
        pin.set_catalog_revision(view.catalog.revision());
        v1::ShardFiles& files = *response.mutable_shards(shard);
        ASSIGN_OR_RETURN(files, PinAnyCopy(cluster.shards.client(shard), pin, request));
        files.mutable_lease()->set_shard(shard);
        return absl::OkStatus();
      });
  if (status.ok()) return response;

  Leases acquired_leases;
  for (const v1::ShardFiles& files : response.shards()) {
    if (files.has_lease()) *acquired_leases.Add() = files.lease();
  }
  UpdateLeases(cluster, acquired_leases, /*end=*/true).IgnoreError();  // They expire in any case.
  return status;
}

}  // namespace

absl::StatusOr<v1::BeginBackupResponse> ClusterBackupClient::BeginBackup(
    const v1::BeginBackupRequest& request) {
  for (int attempt = 0; attempt < CatalogClient::kMaxAttempts; ++attempt) {
    ASSIGN_OR_RETURN(const ClusterViewPtr view, cluster_.catalog.FetchView());
    absl::StatusOr<v1::BeginBackupResponse> response = PinAllShards(cluster_, *view, request);
    if (!absl::IsAborted(response.status())) return response;
  }
  return CatalogClient::MakeTooManyAttemptsError();
}

absl::Status ClusterBackupClient::ReadBackupFile(const v1::ReadBackupFileRequest& request,
                                                 const ChunkVisitor& visit) {
  ASSIGN_OR_RETURN(const auto holder, FindLeaseHolder(cluster_, request.lease()));
  wire::ReadFileRequest read;
  read.set_lease_id(request.lease().id());
  read.set_name(request.name());
  v1::ReadBackupFileResponse response;
  absl::Status visit_status;
  const absl::Status status = holder->ReadFile(read, [&](wire::ReadFileResponse& part) {
    response.mutable_chunk()->Swap(part.mutable_chunk());
    return visit_status = visit(response);
  });
  return visit_status.ok() ? cluster_.shards.AnnotateWithShard(request.lease().shard(), status)
                           : visit_status;
}

absl::StatusOr<v1::RenewBackupResponse> ClusterBackupClient::RenewBackup(
    const v1::RenewBackupRequest& request) {
  RETURN_IF_ERROR(UpdateLeases(cluster_, request.leases(), /*end=*/false));
  return v1::RenewBackupResponse();
}

absl::StatusOr<v1::EndBackupResponse> ClusterBackupClient::EndBackup(
    const v1::EndBackupRequest& request) {
  RETURN_IF_ERROR(UpdateLeases(cluster_, request.leases(), /*end=*/true));
  return v1::EndBackupResponse();
}

}  // namespace fieldstone::broker
