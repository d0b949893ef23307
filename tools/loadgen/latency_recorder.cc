#include "tools/loadgen/latency_recorder.h"

#include <algorithm>
#include <functional>

namespace fieldstone::loadgen {

LoadReport LatencyRecorder::Summarize(std::span<const LatencyRecorder> recorders,
                                      std::chrono::duration<double> elapsed) {
  LoadReport report{.seconds = elapsed.count()};
  std::vector<LatencySample>& samples = report.samples;
  int64_t one_round_count = 0;
  int64_t with_hits_count = 0;
  for (const LatencyRecorder& recorder : recorders) {
    samples.insert(samples.end(), recorder.samples_.begin(), recorder.samples_.end());
    one_round_count += recorder.one_round_count_;
    with_hits_count += recorder.with_hits_count_;
    report.error_count += recorder.error_count_;
    report.first_error.Update(recorder.first_error_);
  }
  report.call_count = std::ssize(samples) + report.error_count;
  if (samples.empty()) return report;

  std::ranges::sort(samples, std::greater(), &LatencySample::latency_us);
  // The nearest-rank percentile.
  const auto percentile = [&](int64_t percent) {
    return samples.rbegin()[(std::ssize(samples) * percent - 1) / 100].latency_us;
  };
  const auto success_count = static_cast<double>(samples.size());
  for (const LatencySample& sample : samples) report.mean_us += sample.latency_us / success_count;
  report.qps = success_count / report.seconds;
  report.p50_us = percentile(50);
  report.p99_us = percentile(99);
  report.one_round_share = static_cast<double>(one_round_count) / success_count;
  report.hit_share = static_cast<double>(with_hits_count) / success_count;
  return report;
}

}  // namespace fieldstone::loadgen
