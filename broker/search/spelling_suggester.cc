#include "broker/search/spelling_suggester.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/text/folding.h"

namespace fieldstone::broker {
namespace {

// Selects by smallest edit distance, then highest document count, then byte order. Returns the
// word's original spelling in lower case, or "" if there is no candidate.
std::string SelectCorrection(ShardAggregationsSpan results, int token_index) {
  struct Candidate {
    uint64_t document_count = 0;
    // From the shard that has the smallest document id.
    const shard::v1::SpellingCandidates::Word* first = nullptr;
  };
  std::map<std::pair<uint32_t, std::string_view>, Candidate> candidates;
  for (const shard::v1::ShardAggregations* result : results) {
    const shard::v1::SpellingCandidates& nearest = result->spelling_candidates(token_index);
    for (const shard::v1::SpellingCandidates::Word& word : nearest.words()) {
      Candidate& candidate = candidates[{nearest.edit_distance(), word.word()}];
      candidate.document_count += word.document_count();
      if (candidate.first == nullptr || word.first_id() < candidate.first->first_id())
        candidate.first = &word;
    }
  }
  const auto best = std::ranges::min_element(candidates, {}, [](const auto& entry) {
    return std::pair(entry.first.first, ~entry.second.document_count);
  });
  return best == candidates.end() ? "" : ToLowerCase(best->second.first->spelling());
}

}  // namespace

absl::StatusOr<std::string> SuggestQuery(const std::string& query,
                                         const shard::v1::SearchOptions& options,
                                         ShardAggregationsSpan results) {
  const int token_count = options.spellcheck_tokens_size();
  for (const shard::v1::ShardAggregations* result : results) {
    if (result->spelling_candidates_size() == token_count) continue;
    return absl::InternalError(absl::StrCat("a shard returned spelling candidates for ",
                                            result->spelling_candidates_size(),
                                            " tokens, expected ", token_count));
  }
  std::string suggestion;
  size_t copied_bytes = 0;
  for (int i = 0; i < token_count; ++i) {
    const shard::v1::SpellcheckToken& token = options.spellcheck_tokens(i);
    if (IsTermVisible(results, static_cast<int>(token.term()))) continue;
    const std::string correction = SelectCorrection(results, i);
    if (correction.empty() || token.begin() < copied_bytes) continue;
    suggestion.append(query, copied_bytes, token.begin() - copied_bytes).append(correction);
    copied_bytes = token.end();
  }
  if (copied_bytes > 0) suggestion.append(query, copied_bytes);
  return suggestion;
}

bool IsTermVisible(ShardAggregationsSpan results, int term) {
  return std::ranges::any_of(results, [term](const shard::v1::ShardAggregations* result) {
    return term < result->visible_terms_size() && result->visible_terms(term);
  });
}

}  // namespace fieldstone::broker
