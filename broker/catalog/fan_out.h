#pragma once

#include <functional>
#include <span>

#include "absl/status/status.h"
#include "broker/catalog/cluster_view.h"
#include "broker/catalog/shard_registry.h"
#include "common/base/thread_pool.h"

namespace fieldstone::broker {

// Runs blocking calls on several shards in parallel, and waits for all of them. The first call runs
// on the calling thread, and the others on a pool, under the caller's trace context. Searches have
// their own asynchronous fan-out, in broker/search. Thread-safe.
class FanOut {
 public:
  using TargetCall = std::function<absl::Status(int shard, const shard::v1::Target& target)>;

  // `shards` must outlive this.
  explicit FanOut(const ShardRegistry& shards) : shards_(shards) {}

  // Runs `call` for each of `shard_numbers`. Returns the first error in that order, annotated with
  // its shard's name. Any other error takes precedence over ABORTED, which callers retry.
  absl::Status Run(std::span<const int> shard_numbers,
                   const std::function<absl::Status(int shard)>& call) const;

  // As Run(), for a `call` that stores its own result.
  void ForEach(std::span<const int> shard_numbers,
               const std::function<void(int shard)>& call) const;

  // As Run(), for all shards of `collection`. If `view` has a state error for one of them, returns
  // that and makes no call.
  absl::Status RunOnCollection(const ClusterView& view, const ClusterView::Collection& collection,
                               const TargetCall& call) const;

 private:
  const ShardRegistry& shards_;
  // Unbounded, since calls to one hung shard, or long compactions, would exhaust any fixed size.
  mutable ThreadPool pool_{"shard caller", ThreadPool::kUnlimited};
};

}  // namespace fieldstone::broker
