#include "broker/search/pagination.h"

#include <utility>

#include "absl/strings/escaping.h"
#include "broker/catalog/deterministic_serialization.h"
#include "common/base/error_reason.h"
#include "common/base/hash.h"
#include "common/query/aggregations.h"
#include "common/query/plan_codec.h"
#include "common/scoring/sort_key.h"

namespace fieldstone::broker {
namespace {

// Hashes only the fields that determine the hits and their order.
uint64_t HashRankingFields(v1::SearchRequest request) {
  request.set_collection(ResolveCollectionName(request.collection()));
  request.clear_page_size();
  request.clear_view();
  request.clear_allow_partial();
  ClearAggregations(request);
  request.clear_suggest();
  request.clear_keys();
  request.clear_snippets();
  request.clear_explain();
  request.clear_timings();
  request.clear_paginate();
  request.clear_page_token();
  return StableHash(SerializeDeterministically(request));
}

absl::Status MakeForeignTokenError() {
  return absl::InvalidArgumentError(
      "page_token is not from this search: keep the query, filter, order and ranking as they were, "
      "or start again without it");
}

}  // namespace

absl::StatusOr<Pagination> Pagination::FromRequest(const v1::SearchRequest& request, double now) {
  Pagination pagination;
  shard::v1::PageToken& token = pagination.token_;
  if (request.page_token().empty()) {
    token.set_request_hash(HashRankingFields(request));
    token.set_now(now);
    return pagination;
  }
  std::string bytes;
  if (!absl::WebSafeBase64Unescape(request.page_token(), &bytes) || !token.ParseFromString(bytes) ||
      !token.has_after() || token.request_hash() != HashRankingFields(request) ||
      !(token.now() >= 0 && token.now() < 1e12)) {
    return MakeForeignTokenError();
  }
  return pagination;
}

absl::Status Pagination::ApplyToPlan(const ClusterView::Collection& collection, SearchPlan& plan) {
  shard::v1::SearchOptions& options = *plan.options;
  if (is_first_page()) {
    token_.set_collection_id(collection.entry.id());
    token_.set_plan_hash(HashQueryAndProfile(plan));
  } else {
    if (token_.generations_size() != collection.shard_count() ||
        token_.after().sort_values_size() != options.sort_size())
      return MakeForeignTokenError();
    if (token_.plan_hash() != HashQueryAndProfile(plan))
      return PageTokenExpiredError("the collection's profile or synonyms have changed");
    *options.mutable_after() = token_.after();
  }
  options.set_lease(true);
  ++plan.k;
  return absl::OkStatus();
}

std::string Pagination::MakeNextToken(const SearchPlan& plan, const Hit& last_hit,
                                      std::span<const uint64_t> generations) const {
  shard::v1::PageToken next = token_;
  next.mutable_generations()->Assign(generations.begin(), generations.end());
  shard::v1::HitCursor& after = *next.mutable_after();
  after.Clear();
  after.set_exact_title(last_hit.rank.exact_title);
  after.set_score(last_hit.rank.score);
  after.mutable_id()->assign(last_hit.id);
  std::string_view sort_key = last_hit.sort_key;
  for (const shard::v1::SortField& sort_field : plan.options->sort())
    after.add_sort_values(ConsumeSortValue(sort_key, sort_field.descending()));
  return absl::WebSafeBase64Escape(next.SerializeAsString());
}

}  // namespace fieldstone::broker
