// Merges the shards' facet counts into SearchResponse.facets. Each shard sends all its values, so
// the sums are exact.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "broker/search/aggregation_merger.h"
#include "common/base/status_macros.h"

namespace fieldstone::broker {
namespace {

// The keys point into the shards' results.
using FacetTotals = absl::flat_hash_map<std::string_view, uint64_t>;

constexpr size_t kDefaultFacetLimit = 10;

absl::StatusOr<FacetTotals> SumFacetCounts(ShardAggregationsSpan results, int facet_index,
                                           WorkMeter& meter) {
  FacetTotals totals;
  for (const shard::v1::ShardAggregations* result : results) {
    const shard::v1::FacetCounts& counts = result->facets(facet_index);
    constexpr uint64_t kUnitsPerValue = 32;
    if (!meter.Charge(kUnitsPerValue * counts.values_size())) return meter.status();
    for (int i = 0; i < std::min(counts.values_size(), counts.counts_size()); ++i)
      totals[counts.values(i)] += counts.counts(i);
  }
  return totals;
}

// Adds the `limit` most frequent values. Ties are broken by ascending value.
void AddValueBuckets(const FacetTotals& totals, const Attribute& attribute, size_t limit,
                     v1::Facet& facet) {
  std::vector<std::pair<std::string_view, uint64_t>> values(totals.begin(), totals.end());
  const auto end = values.begin() + static_cast<ptrdiff_t>(std::min(limit, values.size()));
  std::ranges::partial_sort(
      values, end, {}, [](const auto& value) { return std::pair(~value.second, value.first); });
  for (const auto& [value, count] : std::span(values.begin(), end)) {
    v1::FacetBucket& bucket = *facet.add_buckets();
    bucket.set_value(attribute.ToText(value));
    bucket.set_count(static_cast<double>(count));
  }
}

void AddRangeBuckets(FacetTotals totals, const Attribute& attribute,
                     const shard::v1::FacetSpec& spec, v1::Facet& facet) {
  v1::FacetBucket* bucket = facet.add_buckets();
  bucket->set_count(static_cast<double>(totals[""]));
  for (const std::string& boundary : spec.boundaries()) {
    bucket->set_end(attribute.ToText(boundary));
    bucket = facet.add_buckets();
    bucket->set_value(attribute.ToText(boundary));
    bucket->set_count(static_cast<double>(totals[boundary]));
  }
}

class FacetMerger final : public AggregationMerger {
 public:
  explicit FacetMerger(const Context& context) : context_(context) {}

  size_t CountValues(ShardAggregationsSpan results) const override {
    size_t value_count = 0;
    for (const shard::v1::ShardAggregations* result : results) {
      for (const shard::v1::FacetCounts& facet : result->facets())
        value_count += facet.values_size();
    }
    return value_count;
  }

  absl::Status Merge(ShardAggregationsSpan results, WorkMeter& meter,
                     v1::SearchResponse& response) const override {
    const int facet_count = context_.options.facets_size();
    for (const shard::v1::ShardAggregations* result : results) {
      if (result->facets_size() == facet_count) continue;
      return absl::InternalError(absl::StrCat("a shard returned counts for ", result->facets_size(),
                                              " facets, expected ", facet_count));
    }
    for (int i = 0; i < facet_count; ++i) {
      const shard::v1::FacetSpec& spec = context_.options.facets(i);
      const Attribute& attribute = context_.schema.attributes()[spec.attribute()];
      ASSIGN_OR_RETURN(FacetTotals totals, SumFacetCounts(results, i, meter));
      v1::Facet& facet = *response.add_facets();
      facet.set_attribute(attribute.name);
      if (spec.boundaries().empty()) {
        const int limit = context_.request.facets(i).limit();
        AddValueBuckets(totals, attribute, limit == 0 ? kDefaultFacetLimit : limit, facet);
      } else {
        AddRangeBuckets(std::move(totals), attribute, spec, facet);
      }
    }
    return absl::OkStatus();
  }

 private:
  const Context context_;
};

}  // namespace

std::unique_ptr<AggregationMerger> CreateAggregationMerger(
    FacetAggregation /*kind*/, const AggregationMerger::Context& context) {
  return std::make_unique<FacetMerger>(context);
}

}  // namespace fieldstone::broker
