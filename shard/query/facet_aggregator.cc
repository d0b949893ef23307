// Counts a shard's matches by attribute value or range.

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "shard/query/aggregator.h"
#include "shard/query/search_cost.h"
#include "shard/segment/column.h"

namespace fieldstone::shard {
namespace {

// The keys point into leased pages, or into a FacetSpec's boundaries.
using FacetCountMap = absl::flat_hash_map<std::string_view, uint64_t>;

// Stops once `counts` has more than kMaxFacetValues values.
void CountFacetValues(const Column& column, const DocumentSet& matches, WorkMeter& meter,
                      FacetCountMap& counts) {
  std::vector<uint32_t> by_ordinal(column.value_count() + 1);
  matches.ForEach(meter, [&](uint32_t document) {
    column.ForEachOrdinal(document, [&](uint32_t ordinal) { ++by_ordinal[ordinal]; });
  });
  for (uint32_t ordinal = 1; ordinal < by_ordinal.size() && counts.size() <= kMaxFacetValues;
       ++ordinal) {
    if (by_ordinal[ordinal] == 0) continue;
    constexpr uint64_t kUnitsPerValue = 32;
    if (!meter.Charge(kUnitsPerValue)) break;
    counts[column.GetValue(ordinal)] += by_ordinal[ordinal];
  }
}

void CountFacetRanges(const v1::FacetSpec& facet, const Column& column, const DocumentSet& matches,
                      WorkMeter& meter, FacetCountMap& counts) {
  std::vector<uint32_t> first_ordinals;
  for (const std::string& boundary : facet.boundaries())
    first_ordinals.push_back(column.LowerBound(boundary));
  std::vector<uint32_t> by_range(first_ordinals.size() + 1);
  matches.ForEach(meter, [&](uint32_t document) {
    // A document with two values in one range counts once.
    ptrdiff_t previous_range = -1;
    column.ForEachOrdinal(document, [&](uint32_t ordinal) {
      const ptrdiff_t range =
          std::ranges::upper_bound(first_ordinals, ordinal) - first_ordinals.begin();
      by_range[range] += std::exchange(previous_range, range) != range ? 1 : 0;
    });
  });
  counts[""] += by_range[0];
  for (int i = 0; i < facet.boundaries_size(); ++i) counts[facet.boundaries(i)] += by_range[i + 1];
}

class FacetAggregator final : public Aggregator {
 public:
  FacetAggregator(const v1::SearchOptions& options, const Schema& schema)
      : options_(options), schema_(schema) {}

  uint64_t EstimateCost(const Snapshot& snapshot, uint64_t match_count) const override {
    uint64_t cost = 2 * match_count * options_.facets_size();
    for (const LiveSegment& live : snapshot.segments()) {
      for (const v1::FacetSpec& facet : options_.facets()) {
        const uint64_t bucket_count = facet.boundaries().empty()
                                          ? live.segment->layout().columns[facet.attribute()].values
                                          : facet.boundaries_size();
        cost += EstimateRepeatedValueCount(*live.segment, facet.attribute()) + 300 * bucket_count;
      }
    }
    return cost;
  }

  absl::Status Collect(const Segment& segment, const DocumentSet& matches,
                       PageLease& lease) override {
    constexpr uint64_t kUnitsPerFacet = WorkMeter::kUnitsPerPoll / 64;
    counts_.resize(options_.facets_size());
    for (int i = 0; i < options_.facets_size() && lease.meter().Charge(kUnitsPerFacet); ++i) {
      const v1::FacetSpec& facet = options_.facets(i);
      const Column column(segment, static_cast<int>(facet.attribute()), lease);
      if (!facet.boundaries().empty()) {
        CountFacetRanges(facet, column, matches, lease.meter(), counts_[i]);
        continue;
      }
      CountFacetValues(column, matches, lease.meter(), counts_[i]);
      if (counts_[i].size() <= kMaxFacetValues) continue;
      return absl::InvalidArgumentError(
          absl::StrCat("the matches have more than ", kMaxFacetValues, " values of '",
                       schema_.attributes()[facet.attribute()].name,
                       "' on one shard: count ranges of them, or narrow the search"));
    }
    return absl::OkStatus();
  }

  void Serialize(v1::ShardAggregations& result) const override {
    for (int i = 0; i < options_.facets_size(); ++i) {
      v1::FacetCounts& facet = *result.add_facets();
      if (counts_.empty()) continue;
      for (const auto& [value, count] : counts_[i]) {
        facet.add_values()->assign(value);
        facet.add_counts(count);
      }
    }
  }

 private:
  const v1::SearchOptions& options_;
  const Schema& schema_;
  // One per facet. Empty until the first Collect(), so that estimating the cost does not allocate
  // it.
  std::vector<FacetCountMap> counts_;
};

}  // namespace

std::unique_ptr<Aggregator> CreateAggregator(FacetAggregation /*kind*/,
                                             const v1::SearchOptions& options,
                                             const Schema& schema) {
  return std::make_unique<FacetAggregator>(options, schema);
}

}  // namespace fieldstone::shard
