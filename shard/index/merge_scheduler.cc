#include "shard/index/merge_scheduler.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "common/base/status_macros.h"
#include "common/scoring/similarity.h"
#include "shard/index/inverter.h"
#include "shard/segment/segment_merger.h"
#include "spdlog/spdlog.h"

namespace fieldstone::shard {
namespace {

constexpr std::chrono::seconds kMergeFailureBackoff{10};
constexpr size_t kBacklogSegments = 64;
// Merging as eagerly as a light load allows rewrites a posting about ten times, which at this rate
// of JSON would keep a core busy.
constexpr double kBulkBytesPerSecond = 4 << 20;

absl::Status MakeShutdownError() { return absl::UnavailableError("the shard is shutting down"); }

size_t EstimateMergeMemory(std::span<const LiveSegment> inputs) {
  size_t bytes = ComputeLiveTotals(inputs).documents * Resources::kMergerBytesPerDocument;
  // Each input's word list is held in memory, and is about a quarter of a small segment.
  constexpr size_t kMaxWordListBytes = 8 << 20;
  for (const LiveSegment& input : inputs)
    bytes += std::min<size_t>(input.segment->info().bytes() / 4, kMaxWordListBytes);
  return bytes;
}

}  // namespace

MergeScheduler::MergeScheduler(const ShardContext& context, SegmentSet& segments)
    : context_(context), segments_(segments), merge_tasks_(context.resources.mergers()) {}

std::vector<SegmentSummary> MergeScheduler::SummarizeSegmentsLocked(
    const Snapshot& snapshot) const {
  const Profile serving = segments_.profile();
  const Similarity current(serving, snapshot.totals());
  std::vector<SegmentSummary> summaries;
  for (const LiveSegment& live : snapshot.segments()) {
    const Segment& segment = *live.segment;
    const uint64_t documents = live.ComputeLiveTotals().documents;
    const double live_fraction = static_cast<double>(documents) / segment.doc_count();
    const ImpactDrift drift =
        current.ComputeDriftFrom(Similarity(serving, segment.impact_totals()), segment.totals());
    summaries.push_back({.documents = documents,
                         .bytes = static_cast<uint64_t>(
                             static_cast<double>(segment.info().bytes()) * live_fraction),
                         .deleted_fraction = 1 - live_fraction,
                         .drift = std::max(drift.max_ratio, 1 / drift.min_ratio),
                         .is_stale = !HaveSameImpacts(segment.impact_profile(), serving),
                         .is_stored = segment.is_stored(),
                         .is_merging = merging_segments_.contains(&segment)});
  }
  return summaries;
}

MergeScheduler::Job MergeScheduler::ClaimLocked(const Snapshot& snapshot, MergeWindow window,
                                                bool store) {
  Job job{.store = store};
  for (size_t i = window.first; i < window.end; ++i) {
    const LiveSegment& input = job.inputs.emplace_back(snapshot.segments()[i]);
    merging_segments_.insert(input.segment.get());
    job.store = job.store || input.segment->is_stored();
  }
  return job;
}

std::optional<MergeScheduler::Job> MergeScheduler::ClaimNextLocked(std::optional<WriteLoad> load,
                                                                   uint64_t min_stored_bytes) {
  const std::shared_ptr<const Snapshot> snapshot = segments_.Acquire();
  const std::vector<SegmentSummary> summaries = SummarizeSegmentsLocked(*snapshot);
  const uint64_t max_documents = context_.resources.max_merged_documents();
  if (const std::optional<MergeWindow> run =
          PickRunToStore(summaries, min_stored_bytes, max_documents)) {
    return ClaimLocked(*snapshot, *run, /*store=*/true);
  }
  const std::optional<MergeWindow> window =
      load ? PickMerge(summaries, *load, max_documents) : std::nullopt;
  if (!window) return std::nullopt;
  return ClaimLocked(*snapshot, *window, /*store=*/false);
}

// The CPU fraction grows with the segment count, since a merge backlog slows searches too.
CpuThrottle MergeScheduler::MakeThrottle(const std::stop_token& stop) const {
  const auto segments = static_cast<double>(segments_.Acquire()->segments().size());
  return {context_.resources.searches(), std::clamp(segments / kBacklogSegments, 0.25, 1.0), stop};
}

absl::Status MergeScheduler::Run(const Job& job, const std::stop_token& stop) {
  absl::Status status = MakeShutdownError();
  if (!stop.stop_requested()) {
    const PageCache::Reservation memory(context_.resources.page_cache(),
                                        EstimateMergeMemory(job.inputs));
    CpuThrottle throttle = MakeThrottle(stop);
    absl::StatusOr<std::shared_ptr<const Segment>> merged = MergeSegments(
        segments_.schema(), job.inputs, segments_.MakeWriterOptions(job.store, job.inputs),
        [&throttle] { return throttle.Poll(); });
    status = merged.ok() ? segments_.Replace(job.inputs, *merged) : merged.status();
  }
  const MutexLock lock(mutex_);
  for (const LiveSegment& input : job.inputs) merging_segments_.erase(input.segment.get());
  if (!status.ok()) retry_time_ = Clock::now() + kMergeFailureBackoff;
  merge_finished_.NotifyAll();
  return absl::IsCancelled(status) ? MakeShutdownError() : status;
}

void MergeScheduler::MaybeScheduleMerges() {
  merge_tasks_.PreventStarvation(context_.database.disk_monitor());
  const ShardOptions& options = context_.options;
  Resources& resources = context_.resources;
  const MutexLock lock(mutex_);
  const auto now = Clock::now();
  if (resources.write_queue().BytesPerSecond() > kBulkBytesPerSecond) last_bulk_time_ = now;
  if (stop_.stop_requested() || idle_waiter_count_ > 0 || rebuilding_ || now < retry_time_) return;
  if (!context_.database.write_error().ok()) return;
  std::optional<WriteLoad> load;
  if (options.merge) {
    const bool searched = resources.searches().GetRatePerSecond() > 0;
    const WriteLoad bulk = searched ? WriteLoad::kBulk : WriteLoad::kUnsearchedBulk;
    load = now - last_bulk_time_ < options.quiet_interval ? bulk : WriteLoad::kLight;
  }
  // Under memory pressure store every segment, since many collections' small ones add up.
  const uint64_t min_stored_bytes =
      resources.page_cache().IsUnderMemoryPressure() ? 0 : options.min_stored_segment_bytes;
  while (std::optional<Job> job = ClaimNextLocked(load, min_stored_bytes)) {
    merge_tasks_.Submit([this, job = *std::move(job)] {
      const absl::Status status = Run(job, stop_.get_token());
      if (status.ok()) {
        MaybeScheduleMerges();
      } else if (!stop_.stop_requested() && context_.database.write_error().ok()) {
        spdlog::error("cannot merge segments, and will try again: {}",
                      status.ToString(absl::StatusToStringMode::kWithNoExtraData));
      }
    });
  }
}

void MergeScheduler::WaitUntilIdleLocked() {
  ++idle_waiter_count_;
  merge_finished_.Wait(mutex_, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return merging_segments_.empty() && !rebuilding_;
  });
  --idle_waiter_count_;
}

absl::Status MergeScheduler::Rebuild() {
  MutexLock lock(mutex_);
  WaitUntilIdleLocked();
  rebuilding_ = true;
  lock.Unlock();
  CpuThrottle throttle = MakeThrottle(stop_.get_token());
  const absl::Status status = segments_.Rebuild([&](const DocumentSnapshot& documents) {
    return InvertDocuments(documents, 0, segments_, 0, [&throttle] { return throttle.Poll(); });
  });
  lock.Lock();
  rebuilding_ = false;
  retry_time_ = {};
  merge_finished_.NotifyAll();
  return absl::IsCancelled(status) ? MakeShutdownError() : status;
}

void MergeScheduler::WaitForRebuild() {
  const MutexLock lock(mutex_);
  merge_finished_.Wait(mutex_,
                       [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !rebuilding_; });
}

absl::Status MergeScheduler::Compact() {
  std::vector<Job> jobs;
  {
    const MutexLock lock(mutex_);
    WaitUntilIdleLocked();
    const std::shared_ptr<const Snapshot> snapshot = segments_.Acquire();
    for (const MergeWindow window : PlanCompaction(SummarizeSegmentsLocked(*snapshot),
                                                   context_.resources.max_merged_documents())) {
      jobs.push_back(ClaimLocked(*snapshot, window, /*store=*/true));
    }
  }
  absl::Status status;
  for (Job& job : jobs) status.Update(Run(std::exchange(job, {}), stop_.get_token()));
  return status;
}

void MergeScheduler::Stop() {
  const MutexLock lock(mutex_);
  stop_.request_stop();
}

absl::Status MergeScheduler::Close() {
  const bool may_merge = context_.options.merge && !stop_.stop_requested();
  Stop();
  merge_tasks_.Wait();
  while (true) {
    const bool backlog = may_merge && segments_.Acquire()->segments().size() > kBacklogSegments;
    MutexLock lock(mutex_);
    const std::optional<Job> job =
        ClaimNextLocked(backlog ? std::optional(WriteLoad::kUnsearchedBulk) : std::nullopt, 0);
    lock.Unlock();
    if (!job) return absl::OkStatus();
    RETURN_IF_ERROR(Run(*job, {}));
  }
}

}  // namespace fieldstone::shard
