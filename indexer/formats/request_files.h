#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "fieldstone/v1/profile.pb.h"
#include "indexer/formats/string_util.h"

// Readers of the small files from which requests are built. Each accepts the encodings that
// LineReader does, and stops at the first error, which names the file and if possible the line.
namespace fieldstone::indexer {

struct NamedQuery {
  bool operator==(const NamedQuery&) const = default;

  std::string id;
  std::string text;
};

// Reads lines of `id<TAB>text`, or of JSON with "_id" and "text" as in BEIR. Other columns are
// ignored, a header may give the two another order, and a spreadsheet's quoting is undone.
absl::StatusOr<std::vector<NamedQuery>> ReadQueries(const std::string& path);

// Reads one document id a line. Spaces count, since an id may hold them.
absl::StatusOr<std::vector<std::string>> ReadIds(const std::string& path);

// Reads a profile's JSON form. Its values are checked by the search that uses it.
absl::StatusOr<v1::Profile> ReadProfile(const std::string& path);

}  // namespace fieldstone::indexer
