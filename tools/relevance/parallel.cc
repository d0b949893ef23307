#include "tools/relevance/parallel.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "common/base/thread_pool.h"

namespace fieldstone::relevance {

absl::Status ForEachInParallel(size_t count, absl::FunctionRef<absl::Status(size_t)> work) {
  // The work may be searches of a server that has other users.
  constexpr int kMaxThreads = 8;
  const size_t thread_count = std::min<size_t>(count, std::min(GetAvailableCores(), kMaxThreads));
  std::vector<absl::Status> statuses(count);
  std::atomic<size_t> next_index = 0;
  const auto run_worker = [&] {
    for (size_t index = next_index++; index < count; index = next_index++) {
      statuses[index] = work(index);
      if (!statuses[index].ok()) next_index = count;
    }
  };
  {
    std::vector<std::jthread> workers;
    for (size_t thread = 1; thread < thread_count; ++thread) workers.emplace_back(run_worker);
    run_worker();
  }
  const auto failure = std::ranges::find_if_not(statuses, &absl::Status::ok);
  return failure == statuses.end() ? absl::OkStatus() : *failure;
}

}  // namespace fieldstone::relevance
