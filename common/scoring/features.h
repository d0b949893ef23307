#pragma once

#include "absl/status/status.h"
#include "common/base/deadline.h"
#include "common/scoring/profile.h"
#include "fieldstone/v1/search.pb.h"

namespace fieldstone {

// Fills in the names and rows of `table` with the learning-to-rank features that docs/ranking.md
// lists. Trained models depend on their order. Returns DEADLINE_EXCEEDED after `deadline`.
absl::Status ComputeFeatures(v1::Evidence evidence, const Profile& profile, Deadline deadline,
                             v1::ExtractFeaturesResponse& table);

}  // namespace fieldstone
