#include "broker/search/search_timer.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <optional>
#include <string>

#include "common/base/excerpt.h"
#include "common/telemetry/log.h"

namespace fieldstone::broker {
namespace {

constexpr size_t kMaxLoggedBytes = 512;

double ToMilliseconds(Clock::duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

}  // namespace

void SearchTimer::Start(const v1::SearchRequest& request, Deadline now) {
  is_enabled_ = request.timings() || telemetry::slow_query_threshold.has_value();
  start_time_ = now;
  shards_.clear();
}

void SearchTimer::RecordStepStart(int shard) {
  if (shard >= std::ssize(shards_)) shards_.resize(shard + 1);
  shards_[shard].step_start_time = Clock::now();
}

void SearchTimer::RecordStepEnd(int shard, bool is_fetch, Clock::duration work) {
  ShardTime& time = shards_[shard];
  time.was_called = true;
  (is_fetch ? time.fetch : time.rank) += Clock::now() - time.step_start_time;
  time.work += work;
}

void SearchTimer::Finish(const ShardRegistry& registry, const v1::SearchRequest& request,
                         const absl::Status& status, v1::SearchResponse& response) const {
  if (!is_enabled_) return;
  const Clock::duration total = Clock::now() - start_time_;
  if (request.timings() && status.ok()) {
    v1::SearchTimings& timings = *response.mutable_timings();
    timings.set_total_ms(ToMilliseconds(total));
    for (int shard = 0; shard < std::ssize(shards_); ++shard) {
      if (!shards_[shard].was_called) continue;
      v1::ShardTiming& timing = *timings.add_shards();
      timing.set_shard(registry.name(shard));
      timing.set_rank_ms(ToMilliseconds(shards_[shard].rank));
      timing.set_fetch_ms(ToMilliseconds(shards_[shard].fetch));
      timing.set_work_ms(ToMilliseconds(shards_[shard].work));
    }
  }

  const std::optional<int64_t> omitted_count = telemetry::RecordIfSlowQuery(total);
  if (!omitted_count) return;
  const auto slowest = std::ranges::max_element(shards_, {}, &ShardTime::total);
  const bool has_shards = slowest != shards_.end();
  const std::string name =
      has_shards ? registry.name(static_cast<int>(slowest - shards_.begin())) : "";
  telemetry::Log(
      telemetry::LogLevel::kWarning, "slow query",
      {{"ms", total},
       {"code", absl::StatusCodeToString(status.code())},
       {"collection", TruncateUtf8(request.collection(), kMaxLoggedBytes)},
       {"query", telemetry::log_query_text ? TruncateUtf8(request.query(), kMaxLoggedBytes) : ""},
       {"query_bytes", std::ssize(request.query())},
       {"hits", int64_t{response.hits_size()}},
       {"slowest_shard", name},
       {"slowest_shard_ms", has_shards ? slowest->total() : Clock::duration()},
       {"omitted", *omitted_count}});
}

}  // namespace fieldstone::broker
