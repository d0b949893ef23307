#include "broker/server/cluster_file_broker.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "broker/catalog/cluster.h"
#include "broker/shard_client/remote/remote_shard.h"
#include "broker/shard_client/replicas/replica_set.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"

namespace fieldstone::broker {
namespace {

// A file is considered completely written once it has been unchanged for this long.
constexpr std::chrono::milliseconds kDebounceDelay{100};
constexpr std::chrono::seconds kProbeTimeout{2};

std::string FormatLocation(const std::vector<std::string>& addresses) {
  return addresses.empty() ? "not listed" : absl::StrJoin(addresses, ", ");
}

}  // namespace

absl::StatusOr<std::unique_ptr<ClusterFileBroker>> ClusterFileBroker::Open(
    const std::string& path) {
  ASSIGN_OR_RETURN(const auto file, cluster::ClusterFile::ReadWithoutSecrets(path));
  return std::unique_ptr<ClusterFileBroker>(new ClusterFileBroker(path, file));
}

ClusterFileBroker::ClusterFileBroker(std::string path, const cluster::ClusterFile& file)
    : path_(std::move(path)), replicated_(file.is_replicated()) {
  std::vector<std::unique_ptr<ShardClient>> clients;
  clients.push_back(MakeClient(0));
  broker_.emplace(std::move(clients), ScalingOptions{.shard_list = this});
  const MutexLock lock(mutex_);
  ApplyShardList(file.shards);
}

int ClusterFileBroker::size() const {
  const MutexLock lock(mutex_);
  return static_cast<int>(applied_shards_.size());
}

ClusterFileBroker::ShardAddresses ClusterFileBroker::GetAppliedShards() const {
  const MutexLock lock(mutex_);
  return applied_shards_;
}

absl::StatusOr<ClusterFileBroker::ShardAddresses> ClusterFileBroker::ReadShards() const {
  ASSIGN_OR_RETURN(auto file, cluster::ClusterFile::ReadWithoutSecrets(path_));
  if (file.is_replicated() == replicated_) return std::move(file.shards);
  return absl::FailedPreconditionError(absl::StrCat(
      "the cluster file ", path_, " has ", replicated_ ? "lost its" : "gained a",
      " kafka section, which makes it another cluster's: restart the broker for that"));
}

absl::Status ClusterFileBroker::Reload(bool verbose) {
  const ShardAddresses before = GetAppliedShards();
  const absl::StatusOr<ShardAddresses> after = ReadShards();
  if (after.ok() && *after == before) {
    if (verbose || rejected_shards_)
      spdlog::info("the cluster file {} lists the shards in use", path_);
    rejected_shards_.reset();
    return absl::OkStatus();
  }
  std::this_thread::sleep_for(kDebounceDelay);
  if (ReadShards() != after) return absl::UnavailableError("the cluster file is being written");

  if (absl::Status status = after.ok() ? CheckChange(before, *after) : after.status();
      !status.ok()) {
    if (verbose || rejected_shards_ != std::optional(after)) {
      spdlog::error("{}; keeping the last valid cluster file", std::string(status.message()));
    }
    rejected_shards_.emplace(after);
    return status;
  }
  rejected_shards_.reset();
  MutexLock lock(mutex_);
  // LoadNewShards() may have applied a later file meanwhile.
  if (applied_shards_ != before && applied_shards_.size() > after->size()) return absl::OkStatus();
  ApplyShardList(*after);
  lock.Unlock();
  // The cached view may hold errors that the new addresses resolve.
  broker_->cluster().catalog.FetchView().IgnoreError();
  spdlog::info("reloaded the cluster file {}; shards listed: {}", path_, after->size());
  return absl::OkStatus();
}

absl::Status ClusterFileBroker::CheckChange(const ShardAddresses& before,
                                            const ShardAddresses& after) {
  Cluster& cluster = broker_->cluster();
  const absl::StatusOr<ClusterViewPtr> fetched = cluster.catalog.FetchView();
  if (!fetched.ok()) return absl::OkStatus();  // The applied list is unusable anyway.
  const ClusterView& view = **fetched;
  const size_t member_count = std::min<size_t>(view.catalog.shard_uids_size(), before.size());
  if (after.size() < member_count) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the cluster file ", path_, " lacks shard ", after.size(),
        ", which is in use: list it, or run `fieldstone reshard --shards ", after.size(), "`"));
  }
  std::vector<int> moved;
  for (const int number : cluster.shards.first_numbers(static_cast<int>(member_count))) {
    if (after[number] != before[number]) moved.push_back(number);
  }
  return cluster.fan_out.Run(moved, [&](int number) {
    const std::unique_ptr<ShardClient> probe = MakeClient(number);
    probe->SetAddresses(after[number]);
    const auto description =
        probe->Call(shard::v1::DescribeRequest(), Clock::now() + kProbeTimeout);
    const ClusterView::Shard& state = view.shards[number];
    const bool is_already_failing = !state.rpc_error.ok() || !state.state_error.ok();
    if (description.ok()
            ? description->shard_uid() == view.catalog.shard_uids(number)
            : is_already_failing && !absl::IsFailedPrecondition(description.status())) {
      return absl::OkStatus();
    }
    return absl::FailedPreconditionError(absl::StrCat(
        "the cluster file ", path_, " moves it to ", FormatLocation(after[number]), ": ",
        description.ok() ? "that server does not hold this shard's data"
                         : description.status().message()));
  });
}

void ClusterFileBroker::LoadNewShards(int shard_count) {
  const MutexLock lock(mutex_);
  if (std::ssize(applied_shards_) >= shard_count) return;
  const absl::StatusOr<ShardAddresses> listed = ReadShards();
  if (!listed.ok() || listed->size() <= applied_shards_.size()) return;
  // Unlike other changes, appended shards cannot make a search fail, and so need no validation.
  ShardAddresses extended = applied_shards_;
  extended.insert(extended.end(), listed->begin() + std::ssize(applied_shards_), listed->end());
  ApplyShardList(extended);
  spdlog::info("reloaded the cluster file {}; shards listed: {}", path_, extended.size());
}

void ClusterFileBroker::EnsureClients(int shard_count) {
  LoadNewShards(shard_count);
  const MutexLock lock(mutex_);
  AddClients(std::min(shard_count, kMaxShards));
}

std::unique_ptr<ShardClient> ClusterFileBroker::MakeClient(int number) const {
  return replicated_ ? MakeReplicaSet(number, {}) : MakeRemoteShard("");
}

void ClusterFileBroker::AddClients(int shard_count) {
  ShardRegistry& registry = broker_->cluster().shards;
  for (int number = registry.size(); number < shard_count; ++number) {
    registry.AddShard(MakeClient(number));
    registry.SetLocation(number, FormatLocation({}));
  }
}

void ClusterFileBroker::ApplyShardList(const ShardAddresses& shards) {
  ShardRegistry& registry = broker_->cluster().shards;
  AddClients(static_cast<int>(shards.size()));
  const auto get_addresses = [](const ShardAddresses& list, int number) {
    return number < std::ssize(list) ? list[number] : Addresses();
  };
  for (int number = 0; number < registry.size(); ++number) {
    const Addresses addresses = get_addresses(shards, number);
    if (addresses == get_addresses(applied_shards_, number)) continue;
    registry.client(number).SetAddresses(addresses);
    registry.SetLocation(number, FormatLocation(addresses));
  }
  applied_shards_ = shards;
}

}  // namespace fieldstone::broker
