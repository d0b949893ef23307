#include "common/query/match_finder.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "common/text/stemmer.h"
#include "common/text/word_locator.h"

namespace fieldstone {
namespace {

uint32_t GetFieldMask(int field) { return field == kAnyField ? ~0U : 1U << field; }
uint32_t GetSecondByteBit(std::string_view word) {
  return 1U << (word.size() > 1 ? word[1] & 31 : 0);
}

}  // namespace

MatchFinder::MatchFinder(const Schema& schema, const CompiledQuery& query,
                         std::span<const TermVariant> variants, WorkMeter& meter)
    : schema_(schema), standalone_fields_(query.terms.size()) {
  AddStandaloneTerms(query);
  const std::vector<PhraseBits> phrase_words = AddPhrases(query);
  const auto add = [&](std::string_view text, int term) {
    const bool in_phrase = std::ranges::any_of(phrase_words[term], std::identity());
    if (in_phrase || standalone_fields_[term] != 0) AddTermInfo(text, term, phrase_words[term]);
  };
  for (int term = 0; term < std::ssize(query.terms); ++term) add(query.terms[term], term);
  constexpr uint64_t kUnitsPerVariant = 64;
  for (const auto [text, term] : variants) {
    if (!meter.Charge(kUnitsPerVariant)) return;
    add(text, term);
  }
}

// CompiledQuery::scored includes the terms of phrases, so a term is standalone if it occurs there
// more often than in phrases.
void MatchFinder::AddStandaloneTerms(const CompiledQuery& query) {
  absl::flat_hash_map<std::pair<int, int>, int> in_phrases;
  for (const auto& [terms, field] : query.required) {
    searched_fields_ |= GetFieldMask(field);
    if (terms.size() == 1) {
      standalone_fields_[terms[0]] |= GetFieldMask(field);
    } else {
      for (const int term : terms) ++in_phrases[{term, field}];
    }
  }
  for (const auto [term, field] : query.scored) {
    searched_fields_ |= GetFieldMask(field);
    const auto uses = in_phrases.find(std::pair(term, field));
    if (uses == in_phrases.end() || --uses->second < 0)
      standalone_fields_[term] |= GetFieldMask(field);
  }
}

std::vector<MatchFinder::PhraseBits> MatchFinder::AddPhrases(const CompiledQuery& query) {
  std::vector<const CompiledQuery::Phrase*> phrases;
  size_t bits = 0;
  for (const CompiledQuery::Phrase& phrase : query.required) {
    if (phrase.terms.size() < 2) continue;
    phrases.push_back(&phrase);
    bits += phrase.terms.size();
  }
  std::ranges::sort(phrases, std::greater(), [](const auto* p) { return p->terms.size(); });

  const PhraseBits zeros((bits + 63) / 64);
  std::vector<PhraseBits> phrase_words(query.terms.size(), zeros);
  first_words_.assign(schema_.field_count(), zeros);
  last_words_ = zeros;
  const auto set_bit = [](PhraseBits& in, size_t bit) { in[bit / 64] |= uint64_t{1} << bit % 64; };
  for (const CompiledQuery::Phrase* phrase : phrases) {
    for (int field = 0; field < schema_.field_count(); ++field) {
      if ((GetFieldMask(phrase->field) >> field & 1) != 0) {
        set_bit(first_words_[field], phrase_length_.size());
      }
    }
    for (const int term : phrase->terms) {
      set_bit(phrase_words[term], phrase_length_.size());
      phrase_length_.push_back(static_cast<int>(phrase->terms.size()));
    }
    set_bit(last_words_, phrase_length_.size() - 1);
  }
  return phrase_words;
}

void MatchFinder::AddTermInfo(std::string_view text, int term, const PhraseBits& phrase_words) {
  TermInfo& info = term_infos_[std::string(text)];
  info.terms.push_back(static_cast<int16_t>(term));
  info.phrase_words.resize(phrase_words.size());
  for (size_t i = 0; i < phrase_words.size(); ++i) info.phrase_words[i] |= phrase_words[i];

  const std::string_view prefix = Stemmer::GetGuaranteedPrefix(text, schema_.language());
  if (prefix.empty()) {
    prefix_filter_.fill(~0U);
  } else {
    prefix_filter_[static_cast<uint8_t>(prefix[0])] |=
        prefix.size() > 1 ? GetSecondByteBit(prefix) : ~0U;
  }
}

const MatchFinder::TermInfo* MatchFinder::FindTermInfo(std::string_view text) const {
  if (text.empty()) return nullptr;
  const auto found = term_infos_.find(absl::string_view(text.data(), text.size()));
  return found == term_infos_.end() ? nullptr : &found->second;
}

int16_t MatchFinder::FindStandaloneTerm(const TermInfo* info, int field) const {
  if (info == nullptr) return kNoTerm;
  for (const int16_t term : info->terms) {
    if ((standalone_fields_[term] >> field & 1) != 0) return term;
  }
  return kNoTerm;
}

int MatchFinder::AdvancePhrases(PhraseBits& state, const TermInfo& info, int field) const {
  int longest = 0;
  uint64_t carry = 0;
  for (size_t i = 0; i < state.size(); ++i) {
    const uint64_t in_progress = state[i] & ~last_words_[i];
    state[i] = (in_progress << 1 | carry | first_words_[field][i]) & info.phrase_words[i];
    carry = in_progress >> 63;
    const uint64_t completed = state[i] & last_words_[i];
    if (completed != 0 && longest == 0)
      longest = phrase_length_[64 * i + std::countr_zero(completed)];
  }
  return longest;
}

std::vector<MatchFinder::Match> MatchFinder::FindMatches(int field, std::string_view value,
                                                         WorkMeter& meter) const {
  std::vector<Match> matches;
  if ((searched_fields_ >> field & 1) == 0) return matches;

  // Whether a phrase word matches is known only at the end of the phrase, so all candidates are
  // collected first.
  struct MatchState {
    uint16_t ended_phrase_length : 15;
    uint16_t is_standalone : 1;
  };
  std::vector<MatchState> match_states;
  PhraseBits state(last_words_.size());
  uint32_t next_position = 0;
  const auto may_match = [this](std::string_view word) {
    return (prefix_filter_[static_cast<uint8_t>(word[0])] & GetSecondByteBit(word)) != 0;
  };
  LocateWords(value, schema_.language(), meter, may_match, [&](const LocatedWord& word) {
    const TermInfo* const info = FindTermInfo(word.text);
    if (info == nullptr) return;
    if (std::exchange(next_position, word.position + 1) != word.position) {
      std::ranges::fill(state, 0);
    }
    const int16_t standalone_term = FindStandaloneTerm(info, field);
    match_states.push_back({static_cast<uint16_t>(AdvancePhrases(state, *info, field)),
                            static_cast<uint16_t>(standalone_term != kNoTerm)});
    matches.push_back({static_cast<uint32_t>(word.begin), static_cast<uint32_t>(word.end),
                       standalone_term != kNoTerm ? standalone_term : info->terms[0],
                       FindStandaloneTerm(FindTermInfo(word.bigram), field), false});
  });
  if (!meter.status().ok()) return {};

  // Iterates backward, because a phrase is detected at its last word, and compacts the matches
  // toward the end.
  auto kept = matches.end();
  int phrase_words_left = 0;
  for (size_t i = matches.size(); i-- > 0;) {
    phrase_words_left = std::max<int>(phrase_words_left - 1, match_states[i].ended_phrase_length);
    matches[i].continues_phrase = phrase_words_left > 1;
    if (phrase_words_left > 0 || match_states[i].is_standalone != 0) *--kept = matches[i];
  }
  matches.erase(matches.begin(), kept);
  return matches;
}

}  // namespace fieldstone
