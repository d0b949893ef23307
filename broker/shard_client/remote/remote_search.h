#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "absl/status/status.h"
#include "broker/shard_client/remote/search_stream.h"
#include "broker/shard_client/remote/shard_link.h"
#include "broker/shard_client/remote/statistics_cache.h"
#include "common/shard_api/shard_search.h"

namespace fieldstone::broker {

// A remote shard's part of a search. It starts from estimated statistics, and each step refers to
// the snapshot that the shard pinned in the previous one.
class RemoteSearch final : public ShardSearch, private SearchStream::Listener {
 public:
  // The references must outlive the search.
  RemoteSearch(ShardLink& link, rpc::EventLoop& loop, StatisticsCache& cache,
               std::function<void()> on_step_done);

  absl::Status Begin(const shard::v1::Target& target, const SearchJob& job,
                     uint64_t lease) override;
  const Statistics& statistics() const override { return statistics_; }
  bool Rank(const QueryWeights& weights, fieldstone::Rank floor) override;
  bool Fetch(std::span<const uint64_t> addresses) override;
  void Cancel() override { stream_->Cancel(step_id_); }
  // Sends nothing: the shard's pin expires by itself.
  void End() override { FollowAddressChange(); }

  // Makes the next Rank() verify `statistics` instead of this shard's own estimate.
  void SetAssumedStatistics(const Statistics& statistics) { statistics_ = statistics; }
  // Ends the step in progress at once, without a result. See SearchStream::Abandon().
  void Abandon(bool stop) { stream_->Abandon(step_id_, stop); }
  // Requires that the link has an address.
  SearchStream& stream() const { return *stream_; }

 private:
  // Switches to the stream of the link's current endpoint. Called only between searches, since a
  // pin is valid on one stream.
  void FollowAddressChange();
  absl::Status Admit() const;
  // Adds a step of about `bytes` to the stream. If the shard is down, returns null and sets
  // step_result() to the failure.
  shard::v1::SearchStep* NewStep(size_t bytes);

  void OnStepResult(shard::v1::SearchStepResult& reply) override;
  void OnFailure(absl::Status error) override;
  absl::Status HandleRankResult(shard::v1::SearchStepResult& reply);
  absl::Status HandleFetchResult(shard::v1::SearchStepResult& reply);

  ShardLink& link_;
  rpc::EventLoop& loop_;
  // Null while the link has no address.
  std::shared_ptr<SearchStream> stream_;
  StatisticsCache& cache_;
  const std::function<void()> on_step_done_;

  const shard::v1::Target* target_ = nullptr;
  const SearchJob* job_ = nullptr;
  PerTerm<uint64_t> term_hashes_;
  Statistics statistics_;
  uint64_t known_generation_ = 0;
  uint64_t pin_ = 0;
  uint64_t lease_ = 0;
  // Owns the strings that step_result().hits refer to.
  google::protobuf::RepeatedPtrField<shard::v1::RankedHit> ranked_hits_;

  uint64_t step_id_ = 0;
  // The number of documents that the current step requested; zero for a rank step.
  size_t fetch_count_ = 0;
};

}  // namespace fieldstone::broker
