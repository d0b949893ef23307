#include "broker/search/blocking_search_runner.h"

#include <deque>
#include <functional>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "broker/search/search_coordinator.h"
#include "common/base/executor.h"
#include "common/shard_api/wire_conversion.h"
#include "common/telemetry/trace.h"

namespace fieldstone::broker {

// A reusable coordinator, and an executor that runs tasks on the thread that calls Wait().
class BlockingSearchRunner::BlockingSearch final : public Executor {
 public:
  // `loop` is the coordinator's executor; if null, this object is.
  BlockingSearch(Cluster& cluster, ThreadPool* workers, rpc::EventLoop* loop)
      : cluster_(cluster), workers_(workers), loop_(loop) {}

  // The arguments must stay valid until Wait() returns.
  void Start(const v1::SearchRequest& request, Clock::duration timeout,
             v1::SearchResponse& response, ScoreDetailCollector* score_details = nullptr) {
    const auto start = [this, &request, timeout, &response, score_details,
                        trace = telemetry::thread_trace] {
      const telemetry::TraceScope scope(trace);
      if (!coordinator_) CreateCoordinator();
      coordinator_->Start(request, timeout, response, score_details);
    };
    done_ = false;
    if (loop_ == nullptr) {
      start();
    } else {
      loop_->Post(start);
    }
  }

  absl::Status Wait() {
    while (!done_) RunOneTask();
    return std::move(result_);
  }

  void Post(std::function<void()> task) override {
    const MutexLock lock(mutex_);
    tasks_.push_back(std::move(task));
    task_posted_.NotifyOne();
  }

 private:
  void CreateCoordinator() {
    if (loop_ == nullptr) {
      coordinator_.emplace(cluster_, *this, workers_,
                           std::bind_front(&BlockingSearch::SetResult, this));
    } else {
      coordinator_.emplace(cluster_, *loop_, workers_, [this](const absl::Status& status) {
        Post([this, status] { SetResult(status); });
      });
    }
  }

  void SetResult(absl::Status status) {
    result_ = std::move(status);
    done_ = true;
  }

  void RunOneTask() {
    MutexLock lock(mutex_);
    task_posted_.Wait(mutex_,
                      [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !tasks_.empty(); });
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.Unlock();
    task();
  }

  Cluster& cluster_;
  ThreadPool* const workers_;
  rpc::EventLoop* const loop_;
  std::optional<SearchCoordinator> coordinator_;
  bool done_ = false;
  absl::Status result_;

  Mutex mutex_;
  ConditionVariable task_posted_;
  std::deque<std::function<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
};

BlockingSearchRunner::BlockingSearchRunner(Cluster& cluster, ThreadPool& workers)
    : cluster_(cluster), workers_(workers) {}

BlockingSearchRunner::~BlockingSearchRunner() {
  if (!loop_) return;
  // The coordinators must be destroyed on their executor's thread.
  loop_->Post([this] {
    const MutexLock lock(mutex_);
    idle_searches_.clear();
  });
  loop_.reset();
}

absl::Status BlockingSearchRunner::Run(const v1::SearchRequest& request, Clock::duration timeout,
                                       v1::SearchResponse& response,
                                       ScoreDetailCollector* score_details) {
  std::unique_ptr<BlockingSearch> blocking_search = AcquireSearch();
  blocking_search->Start(request, timeout, response, score_details);
  return WaitAndRelease(std::move(blocking_search));
}

absl::Status BlockingSearchRunner::WaitAndRelease(std::unique_ptr<BlockingSearch> blocking_search) {
  absl::Status status = blocking_search->Wait();
  const MutexLock lock(mutex_);
  idle_searches_.push_back(std::move(blocking_search));
  return status;
}

absl::StatusOr<v1::MultiSearchResponse> BlockingSearchRunner::Run(
    const v1::MultiSearchRequest& request, Clock::duration timeout) {
  constexpr int kMaxSearches = 100;
  if (request.searches_size() > kMaxSearches) {
    return absl::InvalidArgumentError(absl::StrCat("a call has at most ", kMaxSearches,
                                                   " searches, got ", request.searches_size()));
  }
  // Enough to batch the requests to remote shards, and few enough to bound memory.
  constexpr size_t kMaxConcurrentSearches = 8;
  const Deadline deadline = Clock::now() + timeout;
  v1::MultiSearchResponse response;
  std::deque<std::unique_ptr<BlockingSearch>> running;
  size_t total_bytes = 0;
  const auto finish_oldest = [&] {
    v1::SearchResult& result =
        *response.mutable_results(response.results_size() - static_cast<int>(running.size()));
    absl::Status status = WaitAndRelease(std::move(running.front()));
    running.pop_front();
    const size_t response_bytes = result.response().ByteSizeLong();
    if (total_bytes + response_bytes > kMaxRequestBytes) status = DocumentsTooLargeError();
    if (!status.ok()) return PackError(status, *result.mutable_error());
    total_bytes += response_bytes;
  };
  for (const v1::SearchRequest& search : request.searches()) {
    if (running.size() == kMaxConcurrentSearches) finish_oldest();
    running.emplace_back(AcquireSearch())
        ->Start(search, deadline - Clock::now(), *response.add_results()->mutable_response());
  }
  while (!running.empty()) finish_oldest();
  return response;
}

std::unique_ptr<BlockingSearchRunner::BlockingSearch> BlockingSearchRunner::AcquireSearch() {
  const MutexLock lock(mutex_);
  if (!idle_searches_.empty()) {
    std::unique_ptr<BlockingSearch> blocking_search = std::move(idle_searches_.back());
    idle_searches_.pop_back();
    return blocking_search;
  }
  if (!loop_ && cluster_.shards.has_remote_shards()) loop_ = std::make_unique<rpc::EventLoop>();
  // With one in-process shard, a worker adds no parallelism, because the caller would wait for it.
  ThreadPool* const workers = loop_ || cluster_.shards.size() > 1 ? &workers_ : nullptr;
  return std::make_unique<BlockingSearch>(cluster_, workers, loop_.get());
}

}  // namespace fieldstone::broker
