#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/deadline.h"
#include "common/query/compiled_query.h"
#include "common/query/synonyms.h"
#include "common/schema/schema.h"
#include "common/scoring/profile.h"

namespace fieldstone {
namespace v1 {
class SearchRequest;
}
namespace shard::v1 {
class SearchOptions;
}

// A validated search, in the form that a shard evaluates.
struct SearchPlan {
  CompiledQuery query;
  Profile profile;
  // The maximum number of hits; at least 1.
  int k = 0;
  // Null for a search that only ranks by its terms.
  std::shared_ptr<shard::v1::SearchOptions> options;
};

// The settings of a collection that planning depends on.
struct SearchSettings {
  explicit SearchSettings(Schema collection_schema)
      : schema(std::move(collection_schema)), profile(Profile::Default(schema)) {}

  // Returns the saved or built-in profile `name`, or NOT_FOUND with a list of the profiles.
  absl::StatusOr<Profile> FindProfile(const std::string& name) const;

  Schema schema;
  // The serving profile, for requests that specify none.
  Profile profile;
  std::map<std::string, Profile> saved_profiles;
  Synonyms synonyms;
};

// Returns the profile that `request` names or contains, with its scorer and overrides applied.
absl::StatusOr<Profile> ResolveProfile(const v1::SearchRequest& request,
                                       const SearchSettings& settings);

// Parses, compiles and validates `request` into `plan`, which must be default-constructed. An error
// is suitable for the API caller. `now`, in seconds since the Unix epoch, is the default origin of
// a recency boost.
absl::Status PlanSearch(const v1::SearchRequest& request, const SearchSettings& settings,
                        SearchPlan& plan, double now = 0, Deadline deadline = kNoDeadline);

}  // namespace fieldstone
