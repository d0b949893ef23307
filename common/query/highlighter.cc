#include "common/query/highlighter.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "common/query/passage.h"
#include "common/text/code_points.h"
#include "common/text/word.h"

namespace fieldstone {
namespace {

using Match = MatchFinder::Match;

constexpr double kWeightUnit = 1 << 20;
constexpr int kShownTermDivisor = 4;

// Converts byte offsets to code point offsets, incrementally from the previous offset.
class CodePointCounter {
 public:
  explicit CodePointCounter(std::string_view text) : text_(text) {}

  uint32_t CountUpTo(size_t offset) {
    if (offset >= offset_) {
      count_ += CountCodePoints(text_.substr(offset_, offset - offset_));
    } else {
      count_ -= CountCodePoints(text_.substr(offset, offset_ - offset));
    }
    offset_ = offset;
    return static_cast<uint32_t>(count_);
  }

 private:
  std::string_view text_;
  size_t offset_ = 0;
  size_t count_ = 0;
};

// A range of a value that no snippet uses yet, and the matches that lie entirely inside it.
struct Region {
  size_t value;
  std::string_view text;  // The whole value.
  ByteRange range;
  std::span<const Match> matches;
};

// A run of consecutive matches in a region.
struct Window {
  bool IsBetterThan(const Window& other) const {
    return weight != other.weight ? weight > other.weight : length < other.length;
  }

  int64_t weight = 0;
  size_t length = 0;  // In code points; 0 for a single match of any length.
  size_t first = 0;
  size_t last = 0;
};

// The total weight of the distinct terms in a sliding window of matches.
class DistinctWeight {
 public:
  explicit DistinctWeight(const PerTerm<int64_t>& weights)
      : weights_(weights), counts_(weights.size()) {}

  int64_t sum() const { return sum_; }

  void Add(const Match& match) {
    for (const int term : {match.term, match.bigram_term}) {
      if (term != MatchFinder::kNoTerm && counts_[term]++ == 0) sum_ += weights_[term];
    }
  }

  void Remove(const Match& match) {
    for (const int term : {match.term, match.bigram_term}) {
      if (term != MatchFinder::kNoTerm && --counts_[term] == 0) sum_ -= weights_[term];
    }
  }

  // Returns whether removing `match` would leave sum() unchanged.
  bool IsRedundant(const Match& match) const {
    return counts_[match.term] > 1 &&
           (match.bigram_term == MatchFinder::kNoTerm || counts_[match.bigram_term] > 1);
  }

 private:
  const PerTerm<int64_t>& weights_;
  PerTerm<uint32_t> counts_;
  int64_t sum_ = 0;
};

// `window_weight` is empty before and after, unless `meter` interrupts it.
Window FindBestWindow(const Region& region, size_t max_length, DistinctWeight& window_weight,
                      WorkMeter& meter) {
  const std::span<const Match> matches = region.matches;
  const uint32_t origin = matches[0].begin;
  CodePointCounter begins(region.text.substr(origin));
  CodePointCounter ends(region.text.substr(origin));
  Window best;
  size_t first = 0;
  for (size_t last = 0; last < matches.size(); ++last) {
    constexpr uint64_t kUnitsPerMatch = 8;
    if (!meter.Charge(kUnitsPerMatch)) return best;
    window_weight.Add(matches[last]);
    const size_t end = ends.CountUpTo(matches[last].end - origin);
    const auto length = [&] { return end - begins.CountUpTo(matches[first].begin - origin); };
    while (first < last && (window_weight.IsRedundant(matches[first]) || length() > max_length)) {
      window_weight.Remove(matches[first++]);
    }
    const Window window{window_weight.sum(), first == last ? 0 : length(), first, last};
    if (window.IsBetterThan(best)) best = window;
  }
  for (const Match& match : matches.subspan(first)) window_weight.Remove(match);
  return best;
}

bool JoinsPrevious(std::span<const Match> matches, size_t i) {
  return i > 0 && i < matches.size() &&
         (matches[i].continues_phrase || matches[i].begin <= matches[i - 1].end);
}

// Returns the byte range of `window`, extended to the ends of its first and last highlights if that
// fits in `max_length`.
ByteRange GetCoreRange(const Region& region, const Window& window, size_t max_length) {
  size_t first = window.first;
  size_t last = window.last;
  while (JoinsPrevious(region.matches, first)) --first;
  while (JoinsPrevious(region.matches, last + 1)) ++last;
  const ByteRange whole = {region.matches[first].begin, region.matches[last].end};
  if (StepForward(region.text, whole.begin, max_length) >= whole.end) return whole;
  return {region.matches[window.first].begin, region.matches[window.last].end};
}

// `matches` are those that overlap `passage`.
Snippet MakeSnippet(const Region& region, ByteRange passage, std::span<const Match> matches) {
  const std::string_view text = region.text.substr(passage.begin, passage.end - passage.begin);
  const auto begin = static_cast<uint32_t>(CountCodePoints(region.text.substr(0, passage.begin)));
  CodePointCounter counter(text);
  const auto offset_of = [&](uint32_t byte) {
    return counter.CountUpTo(std::clamp(byte, passage.begin, passage.end) - passage.begin);
  };
  std::vector<Snippet::Highlight> highlights;
  for (size_t i = 0; i < matches.size(); ++i) {
    if (!JoinsPrevious(matches, i)) highlights.push_back({offset_of(matches[i].begin), 0});
    highlights.back().end = offset_of(matches[i].end);
  }
  return {region.value, begin, begin + counter.CountUpTo(text.size()), text, std::move(highlights)};
}

// Greedily selects the best passages of a field's values.
class PassageSelector {
 public:
  PassageSelector(PerTerm<int64_t> weights, size_t max_length)
      : weights_(std::move(weights)),
        whole_values_(max_length == 0),
        max_length_(whole_values_ ? std::numeric_limits<size_t>::max() : max_length) {}

  void Add(const Region& region) { regions_.push_back(region); }
  bool empty() const { return regions_.empty(); }

  // The snippet's text is empty if no grapheme cluster of the best match fits, or if `meter` is
  // interrupted.
  Snippet TakeBestSnippet(WorkMeter& meter) {
    DistinctWeight window_weight(weights_);
    Window best;
    auto best_region = regions_.begin();
    for (auto region = regions_.begin(); region != regions_.end(); ++region) {
      const Window window = FindBestWindow(*region, max_length_, window_weight, meter);
      if (!meter.Charge(region->range.end - region->range.begin)) return {};
      if (window.IsBetterThan(best)) {
        best = window;
        best_region = region;
      }
    }
    const Region region = *best_region;
    const ByteRange core = GetCoreRange(region, best, max_length_);
    const ByteRange passage = SelectRange(region, core);

    // A match that the passage truncates is consumed too.
    const uint32_t used_end = std::max(passage.end, core.end);
    const auto first = std::ranges::upper_bound(region.matches, passage.begin, {}, &Match::end);
    const auto end = std::ranges::lower_bound(region.matches, used_end, {}, &Match::begin);
    const Region remainder[] = {
        {region.value, region.text, {used_end, region.range.end}, {end, region.matches.end()}},
        {region.value,
         region.text,
         {region.range.begin, passage.begin},
         {region.matches.begin(), first}}};
    best_region = regions_.erase(best_region);
    for (const Region& part : remainder) {
      if (!part.matches.empty()) best_region = regions_.insert(best_region, part);
    }
    const std::span<const Match> shown(
        first, std::ranges::lower_bound(first, end, passage.end, {}, &Match::begin));
    DiscountShownTerms(shown);
    return MakeSnippet(region, passage, shown);
  }

  Snippet MakeLeadingSnippet(const Region& region) const {
    return MakeSnippet(region, SelectRange(region, {0, 0}), {});
  }

 private:
  ByteRange SelectRange(const Region& region, ByteRange core) const {
    return whole_values_ ? region.range
                         : SelectPassage(region.text, core, region.range, max_length_);
  }

  void DiscountShownTerms(std::span<const Match> shown) {
    const PerTerm<int64_t> before = weights_;
    for (const Match& match : shown) {
      for (const int term : {match.term, match.bigram_term}) {
        if (term != MatchFinder::kNoTerm) weights_[term] = before[term] / kShownTermDivisor + 1;
      }
    }
  }

  PerTerm<int64_t> weights_;
  bool whole_values_;
  size_t max_length_;
  std::vector<Region> regions_;  // In text order. Each has a match.
};

void AppendHtmlEscaped(std::string_view text, std::string& html) {
  for (const char c : text) {
    switch (c) {
      case '&':
        html += "&amp;";
        break;
      case '<':
        html += "&lt;";
        break;
      case '>':
        html += "&gt;";
        break;
      case '"':
        html += "&quot;";
        break;
      case '\'':
        html += "&#39;";
        break;
      default:
        html += c;
    }
  }
}

}  // namespace

std::string Snippet::ToHtml() const {
  std::string html;
  std::string_view remainder = text;
  uint32_t written = 0;
  const auto write_until = [&](uint32_t offset, std::string_view tag) {
    const size_t bytes = StepForward(remainder, 0, offset - written);
    written = offset;
    AppendHtmlEscaped(remainder.substr(0, bytes), html);
    remainder.remove_prefix(bytes);
    html += tag;
  };
  for (const Highlight& highlight : highlights) {
    write_until(highlight.begin, "<mark>");
    write_until(highlight.end, "</mark>");
  }
  AppendHtmlEscaped(remainder, html);
  return html;
}

Highlighter::Highlighter(const Schema& schema, const CompiledQuery& query,
                         std::span<const double> weights, WorkMeter& meter,
                         std::span<const TermVariant> variants)
    : meter_(meter), finder_(schema, query, variants, meter) {
  for (const double weight : weights) {
    weights_.push_back(std::max<int64_t>(std::llround(weight * kWeightUnit), 1));
  }
}

std::vector<Snippet> Highlighter::MakeSnippets(int field, std::span<const std::string_view> values,
                                               const SnippetOptions& options) const {
  const auto whole = [&](size_t value, std::span<const Match> matches) {
    return Region{value, values[value], MakeByteRange(0, values[value].size()), matches};
  };
  PassageSelector selector(weights_, options.max_length);
  std::vector<std::vector<Match>> matches;
  for (size_t value = 0; value < values.size(); ++value) {
    std::vector<Match> found = finder_.FindMatches(field, values[value], meter_);
    if (!meter_.status().ok()) return {};
    if (!found.empty()) selector.Add(whole(value, matches.emplace_back(std::move(found))));
  }

  std::vector<Snippet> snippets;
  const auto add_if_not_empty = [&](Snippet snippet) {
    if (!snippet.text.empty()) snippets.push_back(std::move(snippet));
  };
  for (int i = 0; i < std::min(options.count, kMaxSnippets) && !selector.empty(); ++i) {
    add_if_not_empty(selector.TakeBestSnippet(meter_));
    if (!meter_.status().ok()) return {};
  }
  for (size_t value = 0; value < values.size() && snippets.empty(); ++value) {
    constexpr uint64_t kUnitsPerValue = 256;
    if (!meter_.Charge(kUnitsPerValue)) return {};
    add_if_not_empty(selector.MakeLeadingSnippet(whole(value, {})));
  }
  return snippets;
}

}  // namespace fieldstone
