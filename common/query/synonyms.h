#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "common/text/language.h"

namespace fieldstone {
namespace v1 {
class Synonyms;
}

// A collection's query-time synonym groups, as analyzed terms. Immutable.
class Synonyms {
 public:
  // Returns INVALID_ARGUMENT, naming the entry, if an entry is not exactly one word in `language`
  // or a group exceeds the size limits.
  static absl::StatusOr<Synonyms> FromProto(const v1::Synonyms& proto, const Language& language);

  bool empty() const { return groups_.empty(); }
  // Returns all terms that share a group with `term`, including `term`, in byte order. Empty if
  // `term` is in no group.
  std::span<const std::string> Lookup(std::string_view term) const;

 private:
  absl::flat_hash_map<std::string, std::vector<std::string>> groups_;
};

}  // namespace fieldstone
