#pragma once

#include <vector>

#include "absl/status/status.h"
#include "broker/catalog/shard_registry.h"
#include "common/base/deadline.h"
#include "fieldstone/v1/search.pb.h"

namespace fieldstone::broker {

// Measures the time that a search spends on each shard, for SearchResponse.timings and the slow
// query log. It reads no clock if both are disabled. Not thread-safe.
class SearchTimer {
 public:
  void Start(const v1::SearchRequest& request, Deadline now);

  // These bracket one step on `shard`. `work` is the duration that the shard measured.
  void BeginStep(int shard) {
    if (is_enabled_) RecordStepStart(shard);
  }
  void EndStep(int shard, bool is_fetch, Clock::duration work) {
    if (is_enabled_) RecordStepEnd(shard, is_fetch, work);
  }

  // Sets the timings of `response` if they were requested, and logs the search if it was slow.
  void Finish(const ShardRegistry& registry, const v1::SearchRequest& request,
              const absl::Status& status, v1::SearchResponse& response) const;

 private:
  struct ShardTime {
    Clock::duration total() const { return rank + fetch; }

    bool was_called = false;
    Deadline step_start_time;
    Clock::duration rank{};
    Clock::duration fetch{};
    Clock::duration work{};
  };

  void RecordStepStart(int shard);
  void RecordStepEnd(int shard, bool is_fetch, Clock::duration work);

  bool is_enabled_ = false;
  Deadline start_time_;
  // Indexed by shard number.
  std::vector<ShardTime> shards_;
};

}  // namespace fieldstone::broker
