#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "fieldstone/v1/search.pb.h"

namespace fieldstone::loadgen {

// The latency of one successful call.
struct LatencySample {
  const v1::SearchRequest* search;  // Null if the call was not a search.
  float latency_us;
};

// The statistics of a run. Rates, latencies and shares cover only the successful calls.
struct LoadReport {
  // Returns the `count` samples with the highest latency, or all if there are fewer.
  std::span<const LatencySample> GetSlowest(size_t count) const {
    return std::span(samples).first(std::min(count, samples.size()));
  }

  int64_t call_count = 0;  // Errors included.
  int64_t error_count = 0;
  absl::Status first_error;
  double seconds = 0;
  double qps = 0;
  double mean_us = 0;
  double p50_us = 0;
  double p99_us = 0;
  double one_round_share = 0;
  double hit_share = 0;                // The fraction of searches with a hit.
  std::vector<LatencySample> samples;  // By descending latency.
};

// Records the calls of one thread. Not thread-safe. Aligned to avoid false sharing between threads.
class alignas(64) LatencyRecorder {
 public:
  using Latency = std::chrono::duration<float, std::micro>;

  void Record(const absl::Status& status, Latency latency,
              const v1::SearchRequest* search = nullptr) {
    if (status.ok()) [[likely]] {
      samples_.push_back({search, latency.count()});
    } else {
      ++error_count_;
      first_error_.Update(status);
    }
  }

  // `request` must outlive the recorder and its report.
  void Record(const absl::Status& status, const v1::SearchRequest& request,
              const v1::SearchResponse& response, Latency latency) {
    Record(status, latency, &request);
    if (!status.ok()) return;
    one_round_count_ += response.extra_rounds() == 0 ? 1 : 0;
    with_hits_count_ += response.hits().empty() ? 0 : 1;
  }

  static LoadReport Summarize(std::span<const LatencyRecorder> recorders,
                              std::chrono::duration<double> elapsed);

 private:
  // A deque, since a vector's reallocation would distort the latencies.
  std::deque<LatencySample> samples_;
  int64_t one_round_count_ = 0;
  int64_t with_hits_count_ = 0;
  int64_t error_count_ = 0;
  absl::Status first_error_;
};

}  // namespace fieldstone::loadgen
