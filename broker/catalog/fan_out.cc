#include "broker/catalog/fan_out.h"

#include <future>
#include <memory>
#include <vector>

#include "common/base/status_macros.h"
#include "common/telemetry/trace.h"

namespace fieldstone::broker {

absl::Status FanOut::Run(std::span<const int> shard_numbers,
                         const std::function<absl::Status(int)>& call) const {
  if (shard_numbers.empty()) return absl::OkStatus();
  std::vector<std::future<absl::Status>> pending_results;
  for (const int shard : shard_numbers.subspan(1)) {
    auto task = std::make_shared<std::packaged_task<absl::Status()>>(
        [&call, shard, trace = telemetry::thread_trace] {
          const telemetry::TraceScope scope(trace);
          return call(shard);
        });
    pending_results.push_back(task->get_future());
    pool_.Submit([task] { (*task)(); });
  }
  std::vector<absl::Status> results = {call(shard_numbers[0])};
  for (std::future<absl::Status>& pending : pending_results) results.push_back(pending.get());
  absl::Status error;
  for (size_t i = 0; i < shard_numbers.size(); ++i) {
    if (!results[i].ok() && (error.ok() || absl::IsAborted(error))) {
      error = shards_.AnnotateWithShard(shard_numbers[i], results[i]);
    }
  }
  return error;
}

void FanOut::ForEach(std::span<const int> shard_numbers,
                     const std::function<void(int)>& call) const {
  Run(shard_numbers, [&call](int shard) {
    call(shard);
    return absl::OkStatus();
  }).IgnoreError();
}

absl::Status FanOut::RunOnCollection(const ClusterView& view,
                                     const ClusterView::Collection& collection,
                                     const TargetCall& call) const {
  RETURN_IF_ERROR(view.CheckShards(collection));
  return Run(shards_.first_numbers(collection.shard_count()),
             [&](int shard) { return call(shard, collection.targets[shard]); });
}

}  // namespace fieldstone::broker
