#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "common/api/client.h"
#include "common/base/mutex.h"
#include "tools/loadgen/latency_recorder.h"
#include "tools/loadgen/schedule.h"

namespace fieldstone::loadgen {

struct UpdateOptions {
  std::string collection;
  // JSON objects, sent in order and cyclically. Must not be empty.
  std::vector<std::string> documents;
  // Documents per second.
  double rate = 0;
  int batch_size = 10;
};

// Returns the lines of the JSON Lines file at `path`, without parsing them.
absl::StatusOr<std::vector<std::string>> ReadUpdates(const std::string& path);

// Upserts batches at a fixed rate in the background, from construction until Finish().
class UpdateGenerator {
 public:
  // `client` and `options` must outlive the updater.
  UpdateGenerator(Client& client, const UpdateOptions& options);
  ~UpdateGenerator();

  // Waits for the batches in progress, and drops any backlog. The report counts batches. Latency is
  // measured from a batch's due time, and a batch fails if any of its documents is rejected.
  LoadReport Finish();

 private:
  // The maximum number of outstanding batches. Several, so that one slow sync does not delay the
  // rest.
  static constexpr size_t kWriterCount = 8;
  // How long after the end a batch that was due before it may still be sent.
  static constexpr std::chrono::milliseconds kGracePeriod{100};

  void RunWriter(LatencyRecorder& recorder);
  // Returns true at `due_time`, or false if the run has ended and the batch must be dropped.
  bool WaitUntilDue(TimePoint due_time);
  absl::Status SendBatch(uint64_t batch);

  Client& client_;
  const UpdateOptions& options_;
  const TimePoint start_ = std::chrono::steady_clock::now();
  std::atomic<uint64_t> next_batch_ = 0;

  Mutex mutex_;
  ConditionVariable end_changed_;
  TimePoint end_ ABSL_GUARDED_BY(mutex_) = TimePoint::max();

  std::vector<LatencyRecorder> recorders_;
  std::vector<std::jthread> writers_;
};

}  // namespace fieldstone::loadgen
