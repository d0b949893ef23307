#include "shard/server/local_shard.h"

#include <optional>
#include <utility>

#include "common/base/status_macros.h"
#include "common/rpc/admission/worker_queue.h"
#include "shard/server/search_steps.h"
#include "shard/server/shard_handlers.h"
#include "shard/server/shard_host.h"

namespace fieldstone::shard {
namespace {

// Holds one snapshot from Begin() to End(), so only the df of a prefix is ever corrected.
class LocalSearch final : public ShardSearch {
 public:
  LocalSearch(const Shard& shard, EvaluationMode evaluation, Context context)
      : shard_(shard), evaluation_(evaluation), context_(std::move(context)) {}

  absl::Status Begin(const v1::Target& target, const SearchJob& job, uint64_t lease) override {
    job_ = &job;
    interruption_.cancelled.store(false, std::memory_order_relaxed);
    ASSIGN_OR_RETURN(std::shared_ptr<const Snapshot> snapshot,
                     shard_.Acquire(target, GetLease(*job.plan, lease)));
    step_result().generation = snapshot->generation();
    ASSIGN_OR_RETURN(searcher_, Searcher::Open(std::move(snapshot), *job.plan));
    return absl::OkStatus();
  }

  const Statistics& statistics() const override { return searcher_->statistics(); }

  bool Rank(const QueryWeights& weights, fieldstone::Rank floor) override {
    const RankStep step = {.plan = *job_->plan,
                           .searcher = *searcher_,
                           .weights = weights,
                           .floor = floor,
                           .evaluation = evaluation_,
                           .evidence = job_->evidence,
                           .evidence_ids = job_->evidence_ids};
    if (context_.workers == nullptr || !step.IsExpensive()) return RunInline(step);
    overload::WorkerQueue& queue = overload::GetRankingQueue();
    if (absl::Status status = queue.Admit(job_, job_->deadline); !status.ok()) {
      FailStep(std::move(status), step_result());
      return true;
    }
    return Offload(step, overload::GetRankingPool(), queue);
  }

  bool Fetch(std::span<const uint64_t> addresses) override {
    const FetchStep step = {
        .snapshot = *searcher_->snapshot(), .addresses = addresses, .keys = job_->keys};
    if (context_.workers == nullptr) return RunInline(step);
    return Offload(step, *context_.workers, overload::GetFetchQueue());
  }

  void Cancel() override { interruption_.cancelled.store(true, std::memory_order_relaxed); }

  void End() override { searcher_.reset(); }

 private:
  // These two return whether step_result() is ready.
  template <typename Step>
  bool RunInline(const Step& step) {
    interruption_.deadline = job_->deadline;
    RunStep(step, interruption_, job_->report_work_time, step_result());
    return true;
  }

  template <typename Step>
  bool Offload(const Step& step, ThreadPool& pool, overload::WorkerQueue& queue) {
    interruption_.deadline = job_->deadline;
    queue.Submit(pool, job_, [this, step] {
      RunQueuedStep(step, interruption_, job_->report_work_time, step_result());
      context_.executor->Post(context_.on_step_done);
    });
    return false;
  }

  const Shard& shard_;
  const EvaluationMode evaluation_;
  const Context context_;
  const SearchJob* job_ = nullptr;
  std::optional<Searcher> searcher_;
  Interruption interruption_;
};

class LocalShard final : public ShardClient {
 public:
  LocalShard(Shard& shard, std::string location, EvaluationMode evaluation)
      : host_(shard), location_(std::move(location)), evaluation_(evaluation) {}

  const std::string& location() const override { return location_; }
  bool is_remote() const override { return false; }

  std::unique_ptr<ShardSearch> NewSearch(ShardSearch::Context context) override {
    return std::make_unique<LocalSearch>(host_.shard(), evaluation_, std::move(context));
  }

  absl::Status Dump(const v1::DumpRequest& request, const DumpVisitor& visit) override {
    return HandleDump(request, host_, visit);
  }

  std::vector<ShardCopy> ListCopies() override {
    // The pointer does not own the source.
    return {{.source = {std::shared_ptr<void>(), &host_.shard().backup_source()}}};
  }

  void Interrupt() override { host_.Interrupt(); }

 private:
  absl::Status Invoke(const ShardCall& call, Deadline /*deadline*/) override {
    return call.Dispatch(
        [this](const auto& request) { return HandleRequest(request, {.host = host_}); });
  }

  ShardHost host_;
  const std::string location_;
  const EvaluationMode evaluation_;
};

}  // namespace

std::unique_ptr<ShardClient> MakeLocalShard(Shard& shard, std::string location,
                                            EvaluationMode evaluation) {
  return std::make_unique<LocalShard>(shard, std::move(location), evaluation);
}

}  // namespace fieldstone::shard
