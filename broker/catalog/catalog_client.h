#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "broker/catalog/cluster_view.h"
#include "broker/catalog/fan_out.h"
#include "broker/catalog/mark_propagator.h"
#include "broker/catalog/shard_registry.h"
#include "common/base/mutex.h"
#include "common/base/thread_pool.h"

namespace fieldstone::broker {

// Fetches, caches and updates the catalog that the shards store. The cached ClusterView may be
// stale: every request carries a Target, and a shard that does not match it returns ABORTED, after
// which the caller fetches a new view and retries. Thread-safe.
class CatalogClient {
 public:
  using ViewCallback = std::function<void(const absl::StatusOr<ClusterViewPtr>&)>;
  using CollectionOperation =
      std::function<absl::Status(const ClusterView&, const ClusterView::Collection&)>;

  // How many concurrent catalog changes one request tolerates before it fails with
  // MakeTooManyAttemptsError(), which is UNAVAILABLE.
  static constexpr int kMaxAttempts = 64;
  static absl::Status MakeTooManyAttemptsError();

  // `shards` and `fan_out` must outlive this.
  CatalogClient(ShardRegistry& shards, const FanOut& fan_out);
  // Propagates the latest high-water marks to the shards.
  ~CatalogClient();

  // Sets `view` to the result of the last fetch, or to null if that failed or there has been none.
  // Takes no lock if `view` already holds that result.
  void GetCachedView(ClusterViewPtr& view) const ABSL_LOCKS_EXCLUDED(mutex_);

  // Reads every shard's catalog, stores the newest on the shards that lag, and caches the result.
  // The fetch starts after the call, and is shared with concurrent callers.
  absl::StatusOr<ClusterViewPtr> FetchView();
  // As FetchView(). `done` runs on another thread and must not block.
  void FetchViewAsync(ViewCallback done) ABSL_LOCKS_EXCLUDED(mutex_);
  // Fetches a view if shard 0 has a later revision than the cached one. See CatalogPoller.
  void FetchViewIfStale();

  // Stores the next revision by compare-and-swap on shard 0, and forms the cluster if this is its
  // first. `edit` gets a copy of the catalog with the new revision number, and may run more than
  // once. If it returns an error, nothing is stored.
  absl::Status Update(const std::function<absl::Status(shard::v1::Catalog&)>& edit)
      ABSL_LOCKS_EXCLUDED(update_mutex_);
  // Adds spares to `catalog` until it has `shard_count` shards. If it has fewer, all `shard_count`
  // must respond. Call this in an edit of Update(), after ShardRegistry::EnsureShardCount().
  absl::Status AddShardsToCatalog(shard::v1::Catalog& catalog, int shard_count) const;

  // Runs `operation` on the collection or alias `name`, and again with a new view each time that it
  // returns ABORTED. If there is no such collection, calls `create`, or without that returns
  // NOT_FOUND.
  absl::Status WithCollection(const std::string& name, const CollectionOperation& operation,
                              const std::function<absl::Status()>& create = nullptr);
  // The same for the collection whose `CatalogEntry.id` is `id`. NOT_FOUND if it no longer exists.
  absl::Status WithCollection(uint64_t id, const CollectionOperation& operation);

 private:
  using Description = absl::StatusOr<shard::v1::DescribeResponse>;

  // Extends `descriptions` to cover the first `shard_count` shards.
  void DescribeShards(int shard_count, std::vector<Description>& descriptions) const;
  Description DescribeShard(int number, Deadline deadline) const;
  // Records that the catalog has reached `revision`, and returns whether a later one is known.
  bool RecordRevision(uint64_t first_shard_uid, uint64_t revision) ABSL_LOCKS_EXCLUDED(mutex_);
  // UNAVAILABLE if shard 0 may be an older copy, on which an update would fork the catalog.
  absl::Status CheckFirstShardCompared(const ClusterView& view) const;

  // The steps of a fetch, which run on `fetch_thread_`.
  absl::StatusOr<ClusterViewPtr> FetchClusterView();
  absl::StatusOr<ClusterView> BuildViewFromShards();
  // May replace some of `members` with later descriptions.
  std::vector<WriteLoss> ConfirmWriteLosses(std::span<Description> members) const;
  void PublishView(const absl::StatusOr<ClusterViewPtr>& view) ABSL_LOCKS_EXCLUDED(mutex_);

  ShardRegistry& shards_;
  const FanOut& fan_out_;

  // Serializes this broker's updates. Those of other brokers still race with them.
  Mutex update_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);

  mutable Mutex mutex_;
  ClusterViewPtr view_ ABSL_GUARDED_BY(mutex_);
  std::vector<ViewCallback> pending_callbacks_ ABSL_GUARDED_BY(mutex_);
  uint64_t first_shard_uid_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t highest_revision_ ABSL_GUARDED_BY(mutex_) = 0;
  // The last incarnation of shard 0 that a fetch has compared with another member.
  std::atomic<uint64_t> compared_incarnation_ = 0;
  // view_.get(), for comparison without the lock.
  std::atomic<const ClusterView*> view_address_ = nullptr;

  // Used only on `fetch_thread_`: the catalog's shard count at the last successful fetch, and the
  // errors of the last fetch, so that each is logged once.
  int member_count_ = 0;
  std::vector<std::string> logged_errors_;

  MarkPropagator mark_propagator_;
  ThreadPool fetch_thread_{"cluster reader", 1};
};

}  // namespace fieldstone::broker
