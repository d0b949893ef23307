#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/text/language.h"

namespace fieldstone {

// The ranges of folded words, in byte order, that a prefix query expands to. Immutable.
class CompletionRanges {
 public:
  // The half-open range [`first`, `end`).
  struct Range {
    std::string first;
    std::string end;
  };

  // `prefix` must be folded and not empty.
  CompletionRanges(std::string_view prefix, const Language& language);

  const std::vector<Range>& ranges() const { return ranges_; }
  bool Contains(std::string_view word) const;

 private:
  std::vector<Range> ranges_;
};

}  // namespace fieldstone
