#include "shard/segment/common_grams.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "common/base/status_macros.h"
#include "common/text/per_language.h"
#include "common/text/stop_words.h"

namespace fieldstone::shard {

StopTerms::StopTerms(const Language& language) {
  Vocabulary vocabulary(language);
  std::vector<Token> tokens;
  vocabulary.Analyze(GetSnowballStopWords(language.name()), tokens);
  for (uint32_t term = 0; term < vocabulary.size(); ++term) {
    terms_.emplace_back(vocabulary.term(term));
  }
  std::ranges::sort(terms_);
  for (const std::string& term : terms_) ordinals_.emplace(term, ordinals_.size() + 1);
}

uint32_t StopTerms::GetOrdinal(std::string_view term) const {
  const auto found = ordinals_.find(absl::string_view(term.data(), term.size()));
  return found == ordinals_.end() ? 0 : found->second;
}

std::string StopTerms::MakeGram(uint32_t first, uint32_t second) const {
  return kCommonGramPrefix + terms_[first - 1] + ' ' + terms_[second - 1];
}

void AppendCommonGrams(std::span<const int> phrase, std::span<const std::string> terms,
                       const Language& language, std::vector<std::string>& grams) {
  if (phrase.size() < 2) return;
  const StopTerms& stop_terms = PerLanguage<StopTerms>(language);
  uint32_t previous_ordinal = 0;
  for (const int term : phrase) {
    const uint32_t ordinal = stop_terms.GetOrdinal(terms[term]);
    if (previous_ordinal != 0 && ordinal != 0)
      grams.push_back(stop_terms.MakeGram(previous_ordinal, ordinal));
    previous_ordinal = ordinal;
  }
}

CommonGramCollector::CommonGramCollector(const Language& language, const Vocabulary& vocabulary)
    : terms_(PerLanguage<StopTerms>(language)) {
  ordinals_.reserve(vocabulary.word_tokens().size());
  for (const Token token : vocabulary.word_tokens()) {
    ordinals_.push_back(terms_.GetOrdinal(vocabulary.term(token.term())));
  }
}

void CommonGramCollector::Add(uint32_t doc_id, std::span<const uint32_t> words) {
  if (occurrences_.size() < count_ + words.size()) occurrences_.resize(count_ + words.size());
  // Stop words are unpredictable, so this loop does not branch on them.
  const uint32_t end = terms_.end();
  GramOccurrence* next = occurrences_.data() + count_;
  uint32_t previous_ordinal = 0;
  for (const uint32_t word : words) {
    const uint32_t ordinal = ordinals_[word];
    *next = {previous_ordinal * end + ordinal, doc_id};
    next += previous_ordinal * ordinal != 0 ? 1 : 0;
    previous_ordinal = ordinal;
  }
  count_ = next - occurrences_.data();
}

absl::Status CommonGramCollector::ForEach(absl::FunctionRef<Visit> visit) const {
  // A counting sort, which keeps each gram's doc ids in order.
  const uint32_t end = terms_.end();
  const std::span occurrences(occurrences_.data(), count_);
  std::vector<uint32_t> next(size_t{end} * end);
  for (const GramOccurrence occurrence : occurrences) ++next[occurrence.gram_id];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), uint32_t{0});
  std::vector<uint32_t> doc_ids(count_);
  for (const auto [gram_id, doc_id] : occurrences) doc_ids[next[gram_id]++] = doc_id;

  auto first = doc_ids.begin();
  for (uint32_t gram_id = 0; first != doc_ids.end(); ++gram_id) {
    const auto last = doc_ids.begin() + next[gram_id];
    if (first == last) continue;
    RETURN_IF_ERROR(
        visit(terms_.MakeGram(gram_id / end, gram_id % end), {first, std::unique(first, last)}));
    first = last;
  }
  return absl::OkStatus();
}

}  // namespace fieldstone::shard
