#pragma once

#include "absl/status/statusor.h"
#include "broker/search/blocking_search_runner.h"
#include "common/base/deadline.h"
#include "fieldstone/v1/search.pb.h"

// The SearchService methods that return the details behind scores. Each runs one search, and
// blocks.
namespace fieldstone::broker {

absl::StatusOr<v1::ExplainResponse> Explain(BlockingSearchRunner& searches,
                                            const v1::ExplainRequest& request,
                                            Clock::duration timeout);

absl::StatusOr<v1::ExtractFeaturesResponse> ExtractFeatures(
    BlockingSearchRunner& searches, const v1::ExtractFeaturesRequest& request,
    Clock::duration timeout);

absl::StatusOr<v1::GatherEvidenceResponse> GatherEvidence(BlockingSearchRunner& searches,
                                                          const v1::GatherEvidenceRequest& request,
                                                          Clock::duration timeout);

}  // namespace fieldstone::broker
