#include "broker/shard_client/remote/statistics_cache.h"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "common/shard_api/wire_conversion.h"

namespace fieldstone::broker {
namespace {

// These bound each collection to 11 MB of table and 2 MB of corrections.
constexpr uint32_t kMaxTerms = 1 << 20;
constexpr size_t kMaxCorrections = 100'000;

// Slightly more than the refresh interval of a shard that is being written.
constexpr std::chrono::milliseconds kIdleThreshold{800};

// The delay between fetches, as a multiple of the last fetch's duration. A shard under a bulk load
// then spends 2% of a core on tables that will soon be stale, and an idle one is fetched soon.
constexpr int kBackoffFactorWhileChanging = 50;
constexpr int kBackoffFactorWhenIdle = 5;

// The duration that is assumed for a failed fetch.
constexpr std::chrono::milliseconds kFailedFetchTime{20};

}  // namespace

StatisticsCache::StatisticsCache(Fetch fetch)
    : fetch_(std::move(fetch)), fetcher_([this] { RunFetchLoop(); }) {}

StatisticsCache::~StatisticsCache() {
  {
    const MutexLock lock(mutex_);
    stopping_ = true;
  }
  fetch_signal_.NotifyOne();
  fetcher_.join();
}

uint64_t StatisticsCache::Estimate(uint64_t collection_id, std::span<const uint64_t> term_hashes,
                                   Statistics& estimate) const {
  estimate.totals = {};
  estimate.df.assign(term_hashes.size(), 0);
  const MutexLock lock(mutex_);
  const auto found = collections_.find(collection_id);
  if (found == collections_.end()) return 0;
  const Collection& collection = found->second;
  estimate.totals = collection.totals;
  for (size_t i = 0; i < term_hashes.size(); ++i) {
    const auto corrected = collection.corrections.find(term_hashes[i]);
    const uint64_t df = corrected != collection.corrections.end()
                            ? corrected->second
                            : collection.table.Find(term_hashes[i]);
    // The other shards rank with this estimate before it is corrected, so it must be a valid df.
    estimate.df[i] = std::min(df, estimate.totals.documents);
  }
  return collection.generation;
}

void StatisticsCache::ApplyDeltas(uint64_t collection_id, const shard::v1::DfDeltas& deltas) {
  const MutexLock lock(mutex_);
  Collection& collection = collections_[collection_id];
  if (collection.generation != deltas.from_generation()) return;
  collection.totals = UnpackTotals(deltas.totals());
  for (int i = 0; i < std::min(deltas.term_hashes_size(), deltas.deltas_size()); ++i) {
    const uint64_t term = deltas.term_hashes(i);
    if (collection.corrections.contains(term) || !collection.table.Add(term, deltas.deltas(i))) {
      collection.corrections[term] += deltas.deltas(i);
    }
  }
  // Generation zero makes the shard set `table_needed`.
  collection.generation =
      collection.corrections.size() < kMaxCorrections ? deltas.to_generation() : 0;
}

void StatisticsCache::RequestFetch(const shard::v1::Target& target, uint64_t generation) {
  const MutexLock lock(mutex_);
  Collection& collection = collections_[target.collection_id()];
  // The step was sent before the current table arrived.
  if (collection.generation == generation) return;
  if (collection.fetch_target && collection.reported_generation == generation) return;
  if (collection.reported_generation != 0) collection.idle_at = Clock::now() + kIdleThreshold;
  collection.reported_generation = generation;
  collection.fetch_target = target;
  schedule_changed_ = true;
  fetch_signal_.NotifyOne();
}

void StatisticsCache::RecordCorrection(uint64_t collection_id, uint64_t generation,
                                       std::span<const uint64_t> term_hashes,
                                       const Statistics& actual) {
  const MutexLock lock(mutex_);
  Collection& collection = collections_[collection_id];
  // Deltas that are in flight would be applied on top of the correction.
  const bool deltas_pending = collection.generation != 0 && collection.generation != generation;
  if (deltas_pending && !collection.fetch_target) return;
  collection.totals = actual.totals;
  if (collection.corrections.size() > kMaxCorrections) {
    collection.corrections.clear();
    collection.generation = 0;
  }
  for (size_t i = 0; i < term_hashes.size(); ++i)
    collection.corrections[term_hashes[i]] = actual.df[i];
}

void StatisticsCache::RetainCollections(const shard::v1::Catalog& catalog) {
  const MutexLock lock(mutex_);
  absl::erase_if(collections_, [&](const auto& collection) {
    return std::ranges::none_of(catalog.collections(),
                                [&](const auto& entry) { return entry.id() == collection.first; });
  });
}

Deadline StatisticsCache::GetNextFetchTime(const Collection& collection) const {
  if (!collection.fetch_target) return kNoDeadline;
  return std::clamp(collection.idle_at,
                    last_fetch_end_ + (kBackoffFactorWhenIdle * last_fetch_time_),
                    last_fetch_end_ + (kBackoffFactorWhileChanging * last_fetch_time_));
}

void StatisticsCache::RunFetchLoop() {
  while (const std::optional<shard::v1::CountTermsRequest> request = WaitForNextFetch()) {
    FetchTable(*request);
  }
}

std::optional<shard::v1::CountTermsRequest> StatisticsCache::WaitForNextFetch() {
  const MutexLock lock(mutex_);
  const auto should_wake = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return stopping_ || schedule_changed_;
  };
  while (!stopping_) {
    schedule_changed_ = false;
    const Collection* next = nullptr;
    Deadline next_time = kNoDeadline;
    for (const auto& [id, collection] : collections_) {
      if (const Deadline time = GetNextFetchTime(collection); time < next_time) {
        next = &collection;
        next_time = time;
      }
    }
    if (next == nullptr) {
      fetch_signal_.Wait(mutex_, should_wake);
    } else if (next_time > Clock::now()) {
      fetch_signal_.WaitUntil(mutex_, next_time, should_wake);
    } else {
      shard::v1::CountTermsRequest request;
      *request.mutable_target() = *next->fetch_target;
      request.set_max_terms(kMaxTerms);
      return request;
    }
  }
  return std::nullopt;
}

void StatisticsCache::FetchTable(const shard::v1::CountTermsRequest& request) {
  const Deadline start = Clock::now();
  const absl::StatusOr<shard::v1::CountTermsResponse> response = fetch_(request);
  DocFreqTable table;
  if (response.ok()) table = DocFreqTable({response->slots().begin(), response->slots().end()});

  const MutexLock lock(mutex_);
  last_fetch_end_ = Clock::now();
  last_fetch_time_ = response.ok() ? last_fetch_end_ - start : kFailedFetchTime;

  const auto found = collections_.find(request.target().collection_id());
  if (found == collections_.end()) return;
  // If the fetch failed or its table is stale, the shard's next result requests another.
  Collection& collection = found->second;
  collection.fetch_target.reset();

  if (!response.ok()) return;
  collection.generation = response->generation();
  collection.totals = UnpackTotals(response->totals());
  collection.table = std::move(table);
  collection.corrections.clear();
}

}  // namespace fieldstone::broker
