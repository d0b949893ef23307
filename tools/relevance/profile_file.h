#pragma once

#include <string>

#include "absl/status/status.h"
#include "common/schema/schema.h"
#include "common/scoring/profile.h"

// Writes a ranking profile as the JSON file that indexer::ReadProfile() reads. Errors are
// FAILED_PRECONDITION, and name the path.
namespace fieldstone::relevance {

// Returns indented JSON with every parameter, each in the shortest form that round-trips.
std::string FormatProfileFile(const Profile& profile, const Schema& schema);

// Checks the permissions of `path`, so that a long tuning run does not fail at its end.
absl::Status CheckProfileFileWritable(const std::string& path);

// An existing regular file, which may be the starting profile, is replaced atomically, so it
// survives a full disk. Symbolic links and devices are written through.
absl::Status WriteProfileFile(const std::string& path, const Profile& profile,
                              const Schema& schema);

}  // namespace fieldstone::relevance
