#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "common/base/thread_pool.h"
#include "common/rpc/admission/worker_queue.h"
#include "common/rpc/event_loop.h"
#include "fieldstone/shard/v1/shard.pb.h"
#include "shard/server/df_delta_sender.h"
#include "shard/server/shard_host.h"
#include "shard/server/snapshot_pins.h"

namespace fieldstone::shard {

// Executes the steps of one broker's StreamSearch call: cheap ones inline, and the others on worker
// threads. Use it only on its event loop.
class SearchSession {
 public:
  // Appends a result of about `bytes` to the outgoing batch, and returns it to be filled in.
  using AddResult = std::function<v1::SearchStepResult&(size_t bytes)>;

  // Fires `on_idle` whenever busy() becomes false. The references must outlive the session.
  SearchSession(const ShardHost& host, rpc::EventLoop& loop, ThreadPool& workers,
                AddResult add_result, rpc::Event on_idle);
  // Requires that busy() is false.
  ~SearchSession();

  void HandleBatch(const v1::StreamSearchRequest& request);

  // Whether any step is queued or running on a worker thread.
  bool busy() const { return !offloaded_tasks_.empty(); }
  void CancelAll();

 private:
  struct Task;

  // Each sends the step's result or offloads the step. If it returns an error, it has done neither.
  absl::Status StartRank(const v1::SearchStep& step, Deadline now);
  absl::Status StartFetch(const v1::SearchStep& step, Deadline now);

  // Initializes the fields of `task` that all steps have, and pins `snapshot`.
  void InitializeTask(Task& task, const v1::SearchStep& step,
                      std::shared_ptr<const Snapshot> snapshot, Deadline now);
  absl::Status Offload(std::unique_ptr<Task> task, ThreadPool& pool, overload::WorkerQueue& queue);
  void SendResult(Task& task);
  void ExpirePins(bool ok);

  const ShardHost& host_;
  rpc::EventLoop& loop_;
  ThreadPool& workers_;
  const AddResult add_result_;
  const rpc::Event on_idle_;

  bool same_analyzer_ = false;
  SnapshotPins pins_;
  rpc::EventLoop::Timer pin_timer_;
  // Until this time, a pinned snapshot may have been taken while the replica was lagging.
  Deadline stale_pins_until_;
  absl::flat_hash_map<uint64_t, std::unique_ptr<Task>> offloaded_tasks_;
  DfDeltaSender df_delta_sender_;
};

}  // namespace fieldstone::shard
