#pragma once

#include "absl/status/statusor.h"
#include "broker/catalog/cluster.h"
#include "common/base/deadline.h"
#include "fieldstone/v1/search.pb.h"

namespace fieldstone::broker {

// Implements SearchService.Analyze. It blocks.
absl::StatusOr<v1::AnalyzeResponse> Analyze(Cluster& cluster, const v1::AnalyzeRequest& request,
                                            Deadline deadline = kNoDeadline);

}  // namespace fieldstone::broker
