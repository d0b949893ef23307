#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "broker/catalog/cluster_view.h"
#include "broker/catalog/scaling_options.h"
#include "broker/catalog/shard_call_limiter.h"
#include "common/base/mutex.h"
#include "common/shard_api/shard_client.h"

namespace fieldstone::broker {

// Owns the client, name and call limiter of each shard, indexed by shard number. Shards are added
// but never removed, so returned references stay valid for the registry's lifetime. It makes no
// RPC.
//
// Thread-safe, except as noted. Lookups by shard number take no lock.
class ShardRegistry {
 public:
  ShardRegistry(std::vector<std::unique_ptr<ShardClient>> clients, ScalingOptions scaling);

  // The number of clients, including spares. It never decreases.
  int size() const { return size_.load(std::memory_order_acquire); }
  // The number of shards that have an address. Below size() if the cluster file omits some.
  int listed_count() const;
  // The number of shards that a new cluster is formed of.
  int initial_member_count() const;
  bool has_remote_shards() const { return has_remote_shards_; }

  ShardClient& client(int number) const { return *clients_[number]; }
  // Such as "shard 2 (10.0.0.7:7701)".
  const std::string& name(int number) const {
    return *names_[number].load(std::memory_order_acquire);
  }
  ShardCallLimiter& call_limiter(int number) const { return call_limiters_[number]; }
  // The shard numbers 0 to `count` - 1.
  std::span<const int> first_numbers(int count) const { return std::span(numbers_).first(count); }

  // Returns `status` with the name of shard `number` before its message. Keeps its code and reason.
  absl::Status AnnotateWithShard(int number, const absl::Status& status) const;
  // Describes how the first `shard_count` shards were configured.
  ShardListInfo GetListInfo(int shard_count) const;

  // Makes at least `shard_count` shards available, from the cluster file or from `make_shard`.
  // Returns FAILED_PRECONDITION, with the remedy, if neither has enough, and INVALID_ARGUMENT above
  // kMaxShards.
  absl::Status EnsureShardCount(int shard_count) ABSL_LOCKS_EXCLUDED(scaling_mutex_);
  // Called when the catalog has `member_count` shards. With a cluster file, adds a client for each
  // that has none, whether or not the file lists it.
  void EnsureClientsForMembers(int member_count);

  // These apply a change of the DynamicShardList, which must serialize its calls to them.
  void AddShard(std::unique_ptr<ShardClient> client);
  void SetLocation(int number, const std::string& location);

 private:
  const ScalingOptions scaling_;
  // The constructor's clients, excluding spares.
  const int configured_member_count_;
  const bool has_remote_shards_;

  // These are allocated for kMaxShards and never resized, so that readers need no lock.
  std::vector<std::unique_ptr<ShardClient>> clients_;
  std::vector<std::atomic<const std::string*>> names_;
  std::vector<int> numbers_;
  mutable std::vector<ShardCallLimiter> call_limiters_{clients_.size()};
  std::atomic<int> size_ = 0;
  // Every name that a shard has had, since a reader may still hold a reference to one.
  std::deque<std::string> name_storage_;

  // Serializes EnsureShardCount(), and so the calls of `make_shard`.
  Mutex scaling_mutex_;
};

}  // namespace fieldstone::broker
