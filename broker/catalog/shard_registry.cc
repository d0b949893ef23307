#include "broker/catalog/shard_registry.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"

namespace fieldstone::broker {

ShardRegistry::ShardRegistry(std::vector<std::unique_ptr<ShardClient>> clients,
                             ScalingOptions scaling)
    : scaling_(std::move(scaling)),
      configured_member_count_(static_cast<int>(clients.size()) - scaling_.spare_count),
      has_remote_shards_(std::ranges::any_of(clients, &ShardClient::is_remote)),
      clients_(std::max<size_t>(clients.size(), kMaxShards)),
      names_(clients_.size()),
      numbers_(clients_.size()) {
  std::iota(numbers_.begin(), numbers_.end(), 0);
  for (std::unique_ptr<ShardClient>& client : clients) AddShard(std::move(client));
}

int ShardRegistry::listed_count() const {
  return scaling_.shard_list != nullptr ? scaling_.shard_list->size() : size();
}

int ShardRegistry::initial_member_count() const {
  return scaling_.shard_list != nullptr ? listed_count() : configured_member_count_;
}

absl::Status ShardRegistry::AnnotateWithShard(int number, const absl::Status& status) const {
  return WithPrefix(status, name(number));
}

ShardListInfo ShardRegistry::GetListInfo(int shard_count) const {
  ShardListInfo info{.source = "with --shard"};
  for (const int number : first_numbers(shard_count)) info.names.push_back(name(number));
  if (scaling_.shard_list != nullptr) {
    info.source = "in " + scaling_.shard_list->path();
    info.replicated = scaling_.shard_list->is_replicated();
  } else if (!scaling_.make_shard) {
    info.declared_member_count = configured_member_count_;
  }
  return info;
}

absl::Status ShardRegistry::EnsureShardCount(int shard_count) {
  const MutexLock lock(scaling_mutex_);
  DynamicShardList* const shard_list = scaling_.shard_list;
  if (shard_list != nullptr) shard_list->LoadNewShards(shard_count);
  if (shard_count <= listed_count()) return absl::OkStatus();
  if (shard_count > kMaxShards) {
    return absl::InvalidArgumentError(absl::StrCat(
        "shard_count is ", shard_count, ", but a deployment has at most ", kMaxShards, " shards"));
  }
  if (!scaling_.make_shard) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the broker has ", listed_count(), " shards, not ", shard_count,
        ": start more with empty directories, and ",
        shard_list != nullptr
            ? "add them to every broker's cluster file (here " + shard_list->path() + ")"
            : "give them to every broker with --spare"));
  }
  while (size() < shard_count) {
    ASSIGN_OR_RETURN(std::unique_ptr<ShardClient> client, scaling_.make_shard());
    AddShard(std::move(client));
  }
  return absl::OkStatus();
}

void ShardRegistry::EnsureClientsForMembers(int member_count) {
  if (scaling_.shard_list != nullptr) scaling_.shard_list->EnsureClients(member_count);
}

void ShardRegistry::AddShard(std::unique_ptr<ShardClient> client) {
  const int number = size();
  SetLocation(number, client->location());
  clients_[number] = std::move(client);
  size_.store(number + 1, std::memory_order_release);
}

void ShardRegistry::SetLocation(int number, const std::string& location) {
  name_storage_.push_back(absl::StrCat("shard ", number, " (", location, ")"));
  names_[number].store(&name_storage_.back(), std::memory_order_release);
}

}  // namespace fieldstone::broker
