#include "shard/query/phrase_matcher.h"

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>
#include <utility>
#include <vector>

namespace fieldstone::shard {

PhraseMatcher::PhraseMatcher(SearchState& state, const SegmentSearch& search,
                             std::span<const int> terms, int field, const uint32_t* postings,
                             size_t stride)
    : state_(state), segment_(search.segment) {
  const int fields = state.similarity.field_count();
  for (int f = 0; f < fields && !terms.empty(); ++f) {
    if ((field == kAnyField || field == f) && state.similarity.IsFieldSearched(f))
      fields_ |= 1U << f;
  }
  PerTerm<uint16_t> counts(search.terms.size());
  size_t distinct_count = 0;
  for (const int term : terms) distinct_count += counts[term]++ == 0 ? 1 : 0;
  constexpr size_t kMaxRereadWords = 4;
  const bool needs_automaton = terms.size() - distinct_count > kMaxRereadWords;
  words_.reserve(needs_automaton ? distinct_count : terms.size());
  for (uint32_t offset = 0; offset < terms.size(); ++offset) {
    const int term = terms[offset];
    const uint32_t repeat_count = std::exchange(counts[term], 0);
    if (repeat_count == 0 && needs_automaton) continue;
    words_.push_back({PositionReader(search.terms[term].record, fields), postings + term * stride,
                      offset, repeat_count, /*is_repeat=*/repeat_count == 0});
  }
  // A repeated term is less selective than another term's first occurrence.
  std::ranges::sort(words_, {}, [](const Word& word) {
    return std::pair(word.is_repeat, word.reader.record().list.size());
  });
  if (needs_automaton) BuildAutomaton(terms);
  constexpr uint64_t kUnitsPerWord = 16;
  state.lease.meter().Charge(kUnitsPerWord * terms.size());
}

void PhraseMatcher::BuildAutomaton(std::span<const int> terms) {
  std::vector<uint32_t> word_of_term(std::ranges::max(terms) + 1);
  for (uint32_t i = 0; i < words_.size(); ++i) word_of_term[terms[words_[i].offset]] = i;
  uint32_t border_length = 0;
  for (size_t offset = 0; offset < terms.size(); ++offset) {
    while (border_length > 0 && terms[offset] != terms[border_length])
      border_length = automaton_[border_length - 1].border_length;
    if (offset > 0 && terms[offset] == terms[border_length]) ++border_length;
    automaton_.push_back({word_of_term[terms[offset]], border_length});
  }
}

void PhraseMatcher::Prefetch(size_t count) const {
  for (size_t i = 0; i < words_.size() && !words_[i].is_repeat; ++i) {
    const Word& word = words_[i];
    if (word.reader.record().list.empty()) return;
    // Few documents pass the two rarest words.
    const std::string_view page =
        i < 2 && words_.size() > 1 ? segment_.GetPositionsPage(word.reader.record(), state_.lease)
                                   : std::string_view();
    for (const uint32_t posting : std::span(word.postings, count)) {
      if (posting != kNoPosting) word.reader.Prefetch(page, posting);
    }
  }
}

bool PhraseMatcher::MatchesInAnyField(uint32_t fields, size_t batch_index) const {
  for (const Word& word : words_) {
    if (word.is_repeat) break;
    const uint32_t posting = word.postings[batch_index];
    if (posting == kNoPosting) return false;
    fields &= word.reader.GetFieldsWithMinTf(posting, word.repeat_count);
  }
  if ((words_.size() < 2 && automaton_.empty()) || fields == 0) return fields != 0;
  if (!state_.ChargeWork(words_.size())) return false;
  for (; fields != 0; fields &= fields - 1) {
    const int field = std::countr_zero(fields);
    if (MatchesInField(field, batch_index) &&
        (automaton_.empty() || RunAutomaton(field, batch_index)))
      return true;
  }
  return false;
}

inline size_t PhraseMatcher::ReadPositions(const Word& word, int field, size_t batch_index,
                                           std::vector<uint32_t>& positions) const {
  const TermRecord& record = word.reader.record();
  const std::string_view page = segment_.GetPositionsPage(record, state_.lease);
  if (!state_.lease.status().ok()) return 0;
  if (word.reader.Read(page, word.postings[batch_index], field, state_.lease.meter(), positions))
    return word.reader.GetTf(word.postings[batch_index], field);
  state_.lease.Fail(segment_.MakePositionsOverrunError(record));
  return 0;
}

// The token sequence is never reconstructed. The position only increases, so one cursor per term
// tests in amortized constant time whether the term is at that position.
bool PhraseMatcher::RunAutomaton(int field, size_t batch_index) const {
  struct Cursor {
    std::vector<uint32_t> positions;
    size_t next = 0;
  };
  std::vector<Cursor> cursors(words_.size());
  for (size_t i = 0; i < words_.size(); ++i) {
    if (ReadPositions(words_[i], field, batch_index, cursors[i].positions) == 0) return false;
  }
  uint64_t position = 0;
  for (size_t matched = 0; matched < automaton_.size();) {
    auto& [positions, next] = cursors[automaton_[matched].word_index];
    const size_t first = next;
    while (next < positions.size() && positions[next] < position) ++next;
    // Any later match would need this term at a later position too.
    if (next == positions.size() || !state_.lease.meter().Charge(1 + next - first)) return false;
    if (matched == 0 || positions[next] == position) {
      position = uint64_t{positions[next]} + 1;
      ++matched;
    } else {
      matched = automaton_[matched - 1].border_length;
    }
  }
  return true;
}

bool PhraseMatcher::MatchesInField(int field, size_t batch_index) const {
  // The positions of the first word at which all words so far match.
  thread_local std::array<std::vector<uint32_t>, 2> buffers;
  auto& [start_positions, positions] = buffers;
  size_t count = 0;
  for (const Word& word : words_) {
    const bool first = &word == words_.data();
    const size_t tf = ReadPositions(word, field, batch_index, first ? start_positions : positions);
    if (tf == 0) return false;
    if (first) {
      count = tf;
      continue;
    }
    // Which list advances is unpredictable, so the loop does not branch on it.
    uint32_t* const starts = start_positions.data();
    const uint32_t* const word_positions = positions.data();
    const uint32_t first_offset = words_.front().offset;
    size_t match_count = 0;
    for (size_t i = 0, j = 0; i < count && j < tf;) {
      const uint32_t candidate = starts[i];
      const uint32_t expected = candidate + word.offset;
      const uint32_t actual = word_positions[j] + first_offset;
      if (expected == actual) [[unlikely]]
        starts[match_count++] = candidate;
      i += static_cast<size_t>(expected <= actual);
      j += static_cast<size_t>(actual <= expected);
    }
    if (match_count == 0) return false;
    count = match_count;
  }
  return true;
}

}  // namespace fieldstone::shard
