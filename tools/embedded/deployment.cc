#include "tools/embedded/deployment.h"

#include <functional>
#include <future>
#include <thread>
#include <utility>

#include "broker/server/broker.h"
#include "common/base/status_macros.h"
#include "shard/server/local_shard.h"
#include "shard/shard.h"

namespace fieldstone::embedded {

absl::StatusOr<std::unique_ptr<Deployment>> Deployment::Open(const DeploymentOptions& options) {
  ASSIGN_OR_RETURN(
      DataDirectory directory,
      DataDirectory::Open(options.directory, options.shard_count, options.create_if_missing));
  std::unique_ptr<Deployment> deployment(new Deployment(std::move(directory), options));
  ASSIGN_OR_RETURN(std::vector<std::unique_ptr<ShardClient>> clients, deployment->OpenShards());
  deployment->broker_ = std::make_unique<broker::Broker>(
      std::move(clients), broker::ScalingOptions{.make_shard = std::bind_front(
                                                     &Deployment::AddShard, deployment.get())});
  deployment->CancelInterruptedReindexing();
  return deployment;
}

Deployment::Deployment(DataDirectory directory, const DeploymentOptions& options)
    : options_(options), directory_(std::move(directory)), resources_(options.memory_budget()) {}

Deployment::~Deployment() {
  broker_.reset();
  // Closing a shard flushes its memory to disk, so the shards close in parallel.
  std::vector<std::jthread> threads;
  threads.reserve(shards_.size());
  for (auto& shard : shards_) threads.emplace_back([&shard] { shard.reset(); });
}

int Deployment::shard_count() const {
  const MutexLock lock(mutex_);
  return directory_.shard_count();
}

void Deployment::StopMerging() {
  const MutexLock lock(mutex_);
  for (const auto& shard : shards_) shard->StopMerging();
}

absl::StatusOr<std::vector<std::unique_ptr<ShardClient>>> Deployment::OpenShards() {
  const MutexLock lock(mutex_);
  const int count = directory_.shard_count();
  std::vector<std::future<absl::StatusOr<std::unique_ptr<shard::Shard>>>> futures(count);
  for (int i = 0; i < count; ++i) {
    futures[i] = std::async(std::launch::async, [this, i, path = directory_.GetShardPath(i)] {
      shard::ShardOptions options = options_.shard_options();
      // While shard 0 is the only one in use, it has no peer to store its high-water mark.
      if (i == 0) options.peer_mark_directory = options_.directory;
      return shard::Shard::Open(path, resources_, options);
    });
  }
  for (auto& future : futures) {
    ASSIGN_OR_RETURN(std::unique_ptr<shard::Shard> shard, future.get());
    shards_.push_back(std::move(shard));
  }
  RETURN_IF_ERROR(directory_.FinishCreation());

  std::vector<std::unique_ptr<ShardClient>> clients(count);
  for (int i = 0; i < count; ++i) clients[i] = MakeShardClient(i);
  return clients;
}

// This process holds the directory's lock, so no other can be running them.
void Deployment::CancelInterruptedReindexing() {
  MutexLock lock(mutex_);
  const shard::v1::Catalog catalog = shards_[0]->Describe().catalog();
  lock.Unlock();
  for (const shard::v1::CatalogEntry& entry : catalog.collections()) {
    if (!entry.has_successor()) continue;
    v1::ReindexCollectionRequest request;
    request.set_name(entry.collection().name());
    request.set_cancel(true);
    // An error is ignored, since a full disk must not prevent opening.
    broker_->ReindexCollection(request, [](const auto& /*progress*/) { return absl::OkStatus(); })
        .IgnoreError();
  }
}

std::unique_ptr<ShardClient> Deployment::MakeShardClient(int shard) const {
  const auto mode =
      options_.exhaustive ? shard::EvaluationMode::kExhaustive : shard::EvaluationMode::kPruned;
  return shard::MakeLocalShard(*shards_[shard], directory_.GetShardPath(shard), mode);
}

absl::StatusOr<std::unique_ptr<ShardClient>> Deployment::AddShard() {
  const MutexLock lock(mutex_);
  const int number = directory_.shard_count();
  ASSIGN_OR_RETURN(
      std::unique_ptr<shard::Shard> shard,
      shard::Shard::Open(directory_.GetShardPath(number), resources_, options_.shard_options()));
  RETURN_IF_ERROR(directory_.AddShard());
  shards_.push_back(std::move(shard));
  return MakeShardClient(number);
}

}  // namespace fieldstone::embedded
