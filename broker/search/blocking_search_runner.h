#pragma once

#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "broker/catalog/cluster.h"
#include "common/base/deadline.h"
#include "common/base/mutex.h"
#include "common/base/thread_pool.h"
#include "common/rpc/event_loop.h"
#include "fieldstone/v1/search.pb.h"

namespace fieldstone::broker {

struct ScoreDetailCollector;

// A synchronous interface to SearchCoordinator. With in-process shards the calling thread is the
// executor, so a cheap search involves no other thread. Thread-safe.
class BlockingSearchRunner {
 public:
  BlockingSearchRunner(Cluster& cluster, ThreadPool& workers);
  ~BlockingSearchRunner();

  // Also fills in `score_details`, unless that is null.
  absl::Status Run(const v1::SearchRequest& request, Clock::duration timeout,
                   v1::SearchResponse& response, ScoreDetailCollector* score_details = nullptr);
  absl::StatusOr<v1::MultiSearchResponse> Run(const v1::MultiSearchRequest& request,
                                              Clock::duration timeout);

 private:
  class BlockingSearch;

  std::unique_ptr<BlockingSearch> AcquireSearch();
  absl::Status WaitAndRelease(std::unique_ptr<BlockingSearch> blocking_search);

  Cluster& cluster_;
  ThreadPool& workers_;
  Mutex mutex_;
  std::vector<std::unique_ptr<BlockingSearch>> idle_searches_ ABSL_GUARDED_BY(mutex_);
  // The executor for searches with remote shards. Created on first use.
  std::unique_ptr<rpc::EventLoop> loop_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fieldstone::broker
