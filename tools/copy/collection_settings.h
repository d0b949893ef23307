#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/api/client.h"

// Compares and copies the settings of collections: schema, profiles, synonyms and aliases.
namespace fieldstone::copy {

// Sorted by name.
using Collections = std::vector<v1::Collection>;

// Returns all collections of `client`, normalized so that equivalent settings compare equal.
absl::StatusOr<Collections> ReadCollections(Client& client);

// Returns the collection named `name`, or null. Aliases are not resolved.
const v1::Collection* FindCollection(const Collections& collections, const std::string& name);

bool HasAlias(const v1::Collection& collection, const std::string& alias);

// Compares the schemas, profiles, synonyms and aliases.
bool HaveSameSettingsAndAliases(const v1::Collection& a, const v1::Collection& b);

// Describes each setting or alias of the destination's collections, `existing`, that copying
// `source` would replace. Returns FAILED_PRECONDITION, with the remedy, if even overwriting cannot
// resolve a conflict.
absl::StatusOr<std::vector<std::string>> FindSettingConflicts(const v1::Collection& source,
                                                              const Collections& existing);

// Creates `source` at `destination` without its aliases if `existing` is null, and otherwise
// updates `existing` to its settings.
absl::Status CopySettings(const v1::Collection& source, const v1::Collection* existing,
                          Client& destination);

// Gives each destination collection exactly the aliases of the same-named one in `source`.
absl::Status CopyAliases(const Collections& source, Client& destination);

}  // namespace fieldstone::copy
