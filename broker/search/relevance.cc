#include "broker/search/relevance.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "broker/search/score_detail_collector.h"
#include "common/base/excerpt.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"
#include "common/query/aggregations.h"
#include "common/schema/document.h"
#include "common/scoring/evidence.h"
#include "common/scoring/features.h"

namespace fieldstone::broker {
namespace {

// Clears the fields that do not determine the hits or their order.
v1::SearchRequest KeepRankingFields(v1::SearchRequest request) {
  request.clear_view();
  request.clear_keys();
  request.clear_snippets();
  ClearAggregations(request);
  request.clear_suggest();
  request.clear_paginate();
  request.clear_explain();
  return request;
}

// Runs the search of `request`, and copies its unreachable and lagging shards to `response`.
template <typename Request, typename Response>
absl::StatusOr<ScoreDetailCollector> CollectScoreDetails(BlockingSearchRunner& searches,
                                                         const Request& request,
                                                         Clock::duration timeout,
                                                         Response& response) {
  if (request.ids_size() > kMaxHits) {
    return absl::InvalidArgumentError(
        absl::StrCat("there are ", request.ids_size(), " ids: give at most ", kMaxHits));
  }
  for (const std::string& id : request.ids()) RETURN_IF_ERROR(ValidateId(id));
  ScoreDetailCollector score_details{.ids = {request.ids().begin(), request.ids().end()}};
  v1::SearchResponse search_response;
  RETURN_IF_ERROR(
      searches.Run(KeepRankingFields(request.search()), timeout, search_response, &score_details));
  response.mutable_unreachable()->Swap(search_response.mutable_unreachable());
  response.mutable_lagging()->Swap(search_response.mutable_lagging());
  return score_details;
}

}  // namespace

absl::StatusOr<v1::ExplainResponse> Explain(BlockingSearchRunner& searches,
                                            const v1::ExplainRequest& request,
                                            Clock::duration timeout) {
  v1::GatherEvidenceRequest gather;
  gather.add_ids(request.id());
  *gather.mutable_search() = request.search();
  gather.mutable_search()->set_page_size(1);
  v1::GatherEvidenceResponse gathered;
  ASSIGN_OR_RETURN(ScoreDetailCollector score_details,
                   CollectScoreDetails(searches, gather, timeout, gathered));
  ASSIGN_OR_RETURN(const QueryEvidence packed, QueryEvidence::FromProto(score_details.evidence));
  for (size_t document = 0; document < packed.size(); ++document) {
    if (packed.id(document) != request.id()) continue;
    v1::ExplainResponse response;
    *response.mutable_explanation() = packed.Explain(score_details.profile, document);
    *response.mutable_explanation()->mutable_profile() = std::move(score_details.profile_proto);
    response.mutable_unreachable()->Swap(gathered.mutable_unreachable());
    response.mutable_lagging()->Swap(gathered.mutable_lagging());
    return response;
  }
  if (!gathered.unreachable().empty()) {
    return absl::UnavailableError(absl::StrCat(absl::StrJoin(gathered.unreachable(), " and "),
                                               " did not answer, and may hold the document"));
  }
  return absl::NotFoundError(
      absl::StrCat("no document that searches see has the id ", QuoteExcerpt(request.id())));
}

absl::StatusOr<v1::ExtractFeaturesResponse> ExtractFeatures(
    BlockingSearchRunner& searches, const v1::ExtractFeaturesRequest& request,
    Clock::duration timeout) {
  const Deadline deadline = Clock::now() + timeout;
  v1::ExtractFeaturesResponse response;
  ASSIGN_OR_RETURN(ScoreDetailCollector score_details,
                   CollectScoreDetails(searches, request, timeout, response));
  RETURN_IF_ERROR(ComputeFeatures(std::move(score_details.evidence), score_details.profile,
                                  deadline, response));
  return response;
}

absl::StatusOr<v1::GatherEvidenceResponse> GatherEvidence(BlockingSearchRunner& searches,
                                                          const v1::GatherEvidenceRequest& request,
                                                          Clock::duration timeout) {
  v1::GatherEvidenceResponse response;
  ASSIGN_OR_RETURN(ScoreDetailCollector score_details,
                   CollectScoreDetails(searches, request, timeout, response));
  *response.mutable_evidence() = std::move(score_details.evidence);
  return response;
}

}  // namespace fieldstone::broker
