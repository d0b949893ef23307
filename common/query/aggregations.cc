#include "common/query/aggregations.h"

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/excerpt.h"
#include "common/base/status_macros.h"
#include "common/query/search_options.h"

namespace fieldstone {
namespace {

constexpr int kMaxFacets = 16;
constexpr int kMaxFacetBoundaries = 1000;

absl::Status ResolveFacet(const v1::FacetRequest& facet, const Schema& schema,
                          shard::v1::FacetSpec& spec) {
  ASSIGN_OR_RETURN(const int attribute, ResolveAttribute(schema, facet.attribute()));
  spec.set_attribute(attribute);
  if (facet.limit() < 0 || facet.limit() > kMaxFacetBuckets) {
    return absl::InvalidArgumentError(absl::StrCat("a facet's limit is ", facet.limit(),
                                                   ": ask for 1 to ", kMaxFacetBuckets, " values"));
  }
  if (facet.boundaries_size() > kMaxFacetBoundaries) {
    return absl::InvalidArgumentError(absl::StrCat("a facet has at most ", kMaxFacetBoundaries,
                                                   " boundaries, got ", facet.boundaries_size()));
  }
  std::string previous;
  for (const std::string& text : facet.boundaries()) {
    ASSIGN_OR_RETURN(std::string boundary, schema.attributes()[attribute].ToSortable(text));
    if (boundary <= previous) {
      return absl::InvalidArgumentError(
          absl::StrCat("a facet's boundaries must be strictly increasing, but ", QuoteExcerpt(text),
                       " is not above the previous one"));
    }
    spec.add_boundaries(previous = std::move(boundary));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status FacetAggregation::Resolve(const v1::SearchRequest& request, const Schema& schema,
                                       shard::v1::SearchOptions& options) {
  if (request.facets_size() > kMaxFacets) {
    return absl::InvalidArgumentError(
        absl::StrCat("a search has at most ", kMaxFacets, " facets, got ", request.facets_size()));
  }
  for (const v1::FacetRequest& facet : request.facets())
    RETURN_IF_ERROR(ResolveFacet(facet, schema, *options.add_facets()));
  return absl::OkStatus();
}

absl::Status FacetAggregation::Validate(const shard::v1::SearchOptions& options,
                                        const Schema& schema) {
  for (const shard::v1::FacetSpec& facet : options.facets())
    RETURN_IF_ERROR(ValidateAttributeIndex("a facet", facet.attribute(), schema));
  return absl::OkStatus();
}

}  // namespace fieldstone
