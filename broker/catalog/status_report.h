#pragma once

#include "absl/status/statusor.h"
#include "broker/catalog/cluster.h"
#include "broker/catalog/collection_visibility.h"
#include "fieldstone/v1/status.pb.h"

namespace fieldstone::broker {

// Implements StatusService.GetStatus as a blocking call. Collections that `visibility` rejects are
// not counted.
absl::StatusOr<v1::GetStatusResponse> GetStatus(Cluster& cluster,
                                                const v1::GetStatusRequest& request,
                                                const VisibilityFilter& visibility = nullptr);

}  // namespace fieldstone::broker
