#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "absl/status/status.h"
#include "common/base/mutex.h"
#include "shard/replica_store.h"
#include "shard/replication/topics.h"
#include "shard/replication/watermark.h"
#include "shard/shard.h"

namespace fieldstone::replication {

// Consumes the catalog topic, and stores each new revision in a replica's shard. Thread-safe.
class CatalogFollower {
 public:
  // Called with the revision that switches to a re-indexed collection, before the shard stores it.
  using SwitchCallback = std::function<absl::Status(uint64_t revision)>;

  // `stored` is the shard's persisted position. `topics` and `shard` must outlive this.
  CatalogFollower(const Topics& topics, shard::Shard& shard, const storage::v1::LogPosition& stored,
                  SwitchCallback before_switch);

  // Consumes the topic until `stop`, retrying after any error. The shard must have joined its log.
  void Run(const std::stop_token& stop);

  // Applies a committed catalog, whether from the topic or sent directly by a broker. A spare
  // shard, which it does not list, keeps it only in memory.
  absl::Status ApplyCatalog(const shard::v1::Catalog& catalog);

  // The newest catalog that has been applied.
  std::shared_ptr<const shard::v1::Catalog> catalog() const;
  const Watermark& revision() const { return revision_; }
  // The next offset to read from the catalog topic.
  const Watermark& position() const { return position_; }
  // Whether the topic has been read to its end since startup.
  bool reached_end() const { return reached_end_; }
  // Covers only applied catalogs. Nullopt until a record has been read.
  std::optional<storage::v1::LogCheckpoint> checkpoint() const;
  // Returns FAILED_PRECONDITION once the topic is known to have been truncated. No catalog is
  // applied after that.
  absl::Status CheckNotTruncated() const;

 private:
  absl::Status ConsumeTopic(const std::stop_token& stop);

  const Topics& topics_;
  shard::Shard& shard_;
  const shard::ReplicaStore store_{shard_};
  const SwitchCallback before_switch_;
  mutable Mutex mutex_;
  std::shared_ptr<const shard::v1::Catalog> catalog_ ABSL_GUARDED_BY(mutex_);
  std::optional<storage::v1::LogCheckpoint> checkpoint_ ABSL_GUARDED_BY(mutex_);
  std::atomic<bool> truncated_ = false;
  Watermark revision_;
  Watermark position_{"reading the catalog from Kafka", 0};
  std::atomic<bool> reached_end_ = false;
};

}  // namespace fieldstone::replication
