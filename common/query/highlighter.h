#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/query/compiled_query.h"
#include "common/query/match_finder.h"
#include "common/schema/schema.h"

namespace fieldstone {

inline constexpr int kMaxSnippets = 20;

struct SnippetOptions {
  // The maximum snippet length, in code points. Zero makes each snippet a whole value.
  size_t max_length = 160;
  // The maximum number of snippets, from 1 to kMaxSnippets.
  int count = 1;
};

// A passage of one value of a field. Offsets count Unicode code points, exclude their end, and
// never fall inside a grapheme cluster.
struct Snippet {
  struct Highlight {
    bool operator==(const Highlight&) const = default;

    // Relative to the start of `text`.
    uint32_t begin;
    uint32_t end;
  };

  // Returns the text with & < > " ' escaped, and each highlight between <mark> and </mark>.
  std::string ToHtml() const;

  size_t value;  // The index among the field's values.
  uint32_t begin;
  uint32_t end;
  std::string_view text;  // A view into the value.
  // Ascending and disjoint. A phrase, or adjacent matches, form one highlight.
  std::vector<Highlight> highlights;
};

// Extracts highlighted snippets for one query. Create one per search, and reuse it for each hit.
// Not thread-safe.
class Highlighter {
 public:
  // `weights` has the idf of each query term. `schema` and `meter` must outlive the highlighter.
  // After `meter` is interrupted, no snippets are returned.
  Highlighter(const Schema& schema, const CompiledQuery& query, std::span<const double> weights,
              WorkMeter& meter, std::span<const TermVariant> variants = {});

  // Returns non-overlapping passages of the UTF-8 `values`, best first. Passages are ranked by the
  // total weight of their distinct terms, then by the proximity of those terms, then by offset.
  // Terms that one passage shows have a lower weight for the next. If nothing matches, the only
  // passage is the start of the first non-empty value.
  std::vector<Snippet> MakeSnippets(int field, std::span<const std::string_view> values,
                                    const SnippetOptions& options = {}) const;

 private:
  WorkMeter& meter_;
  MatchFinder finder_;
  PerTerm<int64_t> weights_;  // In fixed point, so that a sliding sum does not drift.
};

}  // namespace fieldstone
