#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <thread>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "common/base/deadline.h"
#include "common/base/mutex.h"
#include "common/query/compiled_query.h"
#include "common/scoring/doc_freq_table.h"
#include "common/scoring/statistics.h"
#include "fieldstone/shard/v1/shard.pb.h"

namespace fieldstone::broker {

// Estimates one remote shard's statistics, so that a search seldom needs a second round. The shard
// verifies each estimate, so a wrong one costs only that round.
//
// Caching corrections is not enough, because many queries have a term that no earlier one had. A
// background thread therefore fetches the shard's document frequency table, and the results of rank
// steps then carry deltas to it. Thread-safe.
class StatisticsCache {
 public:
  using Fetch = std::function<absl::StatusOr<shard::v1::CountTermsResponse>(
      const shard::v1::CountTermsRequest&)>;

  explicit StatisticsCache(Fetch fetch);
  // Waits for any fetch in progress.
  ~StatisticsCache();

  // Sets `estimate` for `term_hashes`, the StableHash() of each query term. Returns the generation
  // of the cached table, or zero.
  uint64_t Estimate(uint64_t collection_id, std::span<const uint64_t> term_hashes,
                    Statistics& estimate) const;

  // Does nothing unless the table's generation is `deltas.from_generation()`.
  void ApplyDeltas(uint64_t collection_id, const shard::v1::DfDeltas& deltas);
  // Schedules a fetch of the table, because the shard is at `generation` and has no deltas from the
  // cached one.
  void RequestFetch(const shard::v1::Target& target, uint64_t generation);
  // Caches the shard's `actual` statistics for `term_hashes` until the next table is fetched.
  void RecordCorrection(uint64_t collection_id, uint64_t generation,
                        std::span<const uint64_t> term_hashes, const Statistics& actual);

  // Drops the entries of collections that `catalog` does not list.
  void RetainCollections(const shard::v1::Catalog& catalog);

 private:
  struct Collection {
    Totals totals;
    DocFreqTable table;
    // Document frequencies by term hash that override `table`, which cannot take new terms.
    absl::flat_hash_map<uint64_t, uint64_t> corrections;
    // The shard generation that the three members above reflect, or zero if they reflect none.
    uint64_t generation = 0;
    // Set if a new table is needed. `reported_generation` is then the shard's last known
    // generation.
    std::optional<shard::v1::Target> fetch_target;
    uint64_t reported_generation = 0;
    // When the shard counts as idle, unless it changes again.
    Deadline idle_at;
  };

  void RunFetchLoop() ABSL_LOCKS_EXCLUDED(mutex_);
  // Blocks until some collection's table is due, and returns the request for it, or nullopt once
  // the cache is being destroyed.
  std::optional<shard::v1::CountTermsRequest> WaitForNextFetch() ABSL_LOCKS_EXCLUDED(mutex_);
  void FetchTable(const shard::v1::CountTermsRequest& request) ABSL_LOCKS_EXCLUDED(mutex_);
  Deadline GetNextFetchTime(const Collection& collection) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Fetch fetch_;
  mutable Mutex mutex_;
  ConditionVariable fetch_signal_;
  absl::flat_hash_map<uint64_t, Collection> collections_ ABSL_GUARDED_BY(mutex_);
  Deadline last_fetch_end_ ABSL_GUARDED_BY(mutex_);
  Clock::duration last_fetch_time_ ABSL_GUARDED_BY(mutex_){};
  // Whether RequestFetch() has changed the schedule since the fetch thread computed it.
  bool schedule_changed_ ABSL_GUARDED_BY(mutex_) = false;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;

  std::thread fetcher_;
};

}  // namespace fieldstone::broker
