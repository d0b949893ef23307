#include "indexer/formats/bounded_name_set.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/excerpt.h"
#include "indexer/formats/string_util.h"

namespace fieldstone::indexer {

void BoundedNameSet::Add(std::string_view name) {
  constexpr size_t kMaxNames = 20;
  constexpr size_t kMaxNameBytes = 80;
  name = TruncateUtf8(name, kMaxNameBytes);
  if (overflowed_ || names_.contains(name)) return;
  overflowed_ = names_.size() == kMaxNames;
  if (!overflowed_) names_.emplace(name);
}

void BoundedNameSet::Add(const BoundedNameSet& other) {
  for (const std::string& name : other.names_) Add(name);
  overflowed_ |= other.overflowed_;
}

std::string BoundedNameSet::ToString() const {
  if (empty()) return "none";
  return absl::StrCat("\"", absl::StrJoin(names_, "\", \""), "\"", overflowed_ ? " and more" : "");
}

}  // namespace fieldstone::indexer
