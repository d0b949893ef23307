// Counts a shard's matches.

#include <cstdint>
#include <memory>

#include "shard/query/aggregator.h"

namespace fieldstone::shard {
namespace {

class HitCountAggregator final : public Aggregator {
 public:
  // A population count per 64 documents is negligible next to finding the matches.
  uint64_t EstimateCost(const Snapshot& /*snapshot*/, uint64_t /*match_count*/) const override {
    return 0;
  }

  absl::Status Collect(const Segment& /*segment*/, const DocumentSet& matches,
                       PageLease& /*lease*/) override {
    hit_count_ += matches.Count();
    return absl::OkStatus();
  }

  void Serialize(v1::ShardAggregations& result) const override { result.set_hit_count(hit_count_); }

 private:
  uint64_t hit_count_ = 0;
};

}  // namespace

std::unique_ptr<Aggregator> CreateAggregator(HitCountAggregation /*kind*/,
                                             const v1::SearchOptions& /*options*/,
                                             const Schema& /*schema*/) {
  return std::make_unique<HitCountAggregator>();
}

}  // namespace fieldstone::shard
