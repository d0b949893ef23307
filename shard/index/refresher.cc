#include "shard/index/refresher.h"

#include <chrono>
#include <utility>

#include "common/base/status_macros.h"
#include "shard/index/inverter.h"
#include "spdlog/spdlog.h"

namespace fieldstone::shard {
namespace {

constexpr std::chrono::seconds kRefreshRetryInterval{1};

}  // namespace

Refresher::Refresher(const ShardContext& context, SegmentSet& segments,
                     std::function<void()> on_published)
    : context_(context),
      segments_(segments),
      on_published_(std::move(on_published)),
      build_tasks_(context.resources.builders()) {}

void Refresher::Submit(std::unique_ptr<PendingRefresh> refresh) {
  const MutexLock lock(mutex_);
  Job& job = *unpublished_.emplace_back(std::make_unique<Job>());
  job.refresh = std::move(refresh);
  build_tasks_.Submit([this, &job] { RunJob(job); });
}

absl::Status Refresher::WaitForCapacity() {
  const MutexLock lock(mutex_);
  const size_t max_unpublished = context_.resources.builders().size();
  const auto is_done = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return unpublished_.size() <= max_unpublished || !failure_.ok();
  };
  RETURN_IF_ERROR(context_.database.disk_monitor().Wait(progress_, mutex_, is_done));
  return failure_;
}

absl::Status Refresher::WaitUntilPublished() {
  const MutexLock lock(mutex_);
  RetryFailedJobsLocked();
  const uint64_t target_count = published_count_ + unpublished_.size();
  const auto is_done = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return published_count_ >= target_count || !failure_.ok();
  };
  RETURN_IF_ERROR(context_.database.disk_monitor().Wait(progress_, mutex_, is_done));
  return published_count_ >= target_count ? absl::OkStatus() : failure_;
}

bool Refresher::IsIdle() const {
  const MutexLock lock(mutex_);
  return unpublished_.empty();
}

void Refresher::RunMaintenance() {
  build_tasks_.PreventStarvation(context_.database.disk_monitor());
  const MutexLock lock(mutex_);
  if (Clock::now() - failure_time_ >= kRefreshRetryInterval) RetryFailedJobsLocked();
}

void Refresher::RetryFailedJobsLocked() {
  failure_ = absl::OkStatus();
  for (const std::unique_ptr<Job>& job : unpublished_) {
    if (std::exchange(job->failed, false))
      build_tasks_.Submit([this, &job = *job] { RunJob(job); });
  }
}

// Small refreshes are frequent and take milliseconds, so throttling them costs little freshness.
CpuThrottle Refresher::MakeThrottle(const PendingRefresh& refresh) const {
  constexpr size_t kSmallRefreshBytes = 1 << 20;
  const bool is_small = refresh.source_bytes > 0 && refresh.source_bytes < kSmallRefreshBytes;
  return {context_.resources.searches(), is_small ? 0.4 : 1, std::stop_token()};
}

absl::Status Refresher::BuildSegments(Job& job) const {
  for (const std::shared_ptr<const Segment>& segment : job.segments) segment->DiscardFile();
  job.segments.clear();
  const PendingRefresh& refresh = *job.refresh;
  CpuThrottle throttle = MakeThrottle(refresh);
  auto segments = InvertDocuments(*refresh.documents, refresh.first_sequence, segments_,
                                  context_.options.min_stored_segment_bytes,
                                  [&throttle] { return throttle.Poll(); });
  // Fall back to in-memory segments, so that acknowledged writes become searchable even on a full
  // disk. The merge scheduler stores them later.
  if (!segments.ok() && !context_.resources.page_cache().IsUnderMemoryPressure()) {
    segments = InvertDocuments(*refresh.documents, refresh.first_sequence, segments_, SIZE_MAX);
  }
  ASSIGN_OR_RETURN(job.segments, std::move(segments));
  return absl::OkStatus();
}

void Refresher::RunJob(Job& job) {
  const absl::Status build_status = BuildSegments(job);
  MutexLock lock(mutex_);
  if (!build_status.ok()) return FailJobLocked(job, build_status);
  job.built = true;
  if (std::exchange(publishing_, true)) return;
  while (!unpublished_.empty() && unpublished_.front()->built) {
    Job& next = *unpublished_.front();
    lock.Unlock();
    CpuThrottle throttle = MakeThrottle(*next.refresh);
    const absl::Status publish_status = segments_.Publish(
        next.segments, next.refresh->deleted_sequences, next.refresh->documents, throttle);
    lock.Lock();
    if (!publish_status.ok()) {
      FailJobLocked(next, publish_status);
      break;
    }
    unpublished_.pop_front();
    ++published_count_;
    progress_.NotifyAll();
  }
  publishing_ = false;
  lock.Unlock();
  on_published_();
}

void Refresher::FailJobLocked(Job& job, const absl::Status& status) {
  // The database logs its own write errors.
  if (context_.database.write_error().ok())
    spdlog::error("cannot make writes searchable, and will try again: {}",
                  status.ToString(absl::StatusToStringMode::kWithNoExtraData));
  job.built = false;
  job.failed = true;
  failure_ = status;
  failure_time_ = Clock::now();
  progress_.NotifyAll();
}

}  // namespace fieldstone::shard
