#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "shard/query/segment_search.h"
#include "shard/segment/positions.h"

namespace fieldstone::shard {

// Tests documents of one segment for a phrase or a single term. Most documents that contain the
// terms lack the phrase, so it checks the tfs first, and then the positions of the rarest terms.
// Its time is linear in the positions of the phrase's distinct terms, however often the phrase
// repeats them. Not thread-safe.
class PhraseMatcher {
 public:
  // `field` may be kAnyField. A term's posting index in the document at `batch_index` is
  // `postings[term * stride + batch_index]`. The arguments must outlive the matcher.
  PhraseMatcher(SearchState& state, const SegmentSearch& search, std::span<const int> terms,
                int field, const uint32_t* postings, size_t stride);

  // Prefetches what Matches() usually reads for the first `count` documents of the batch.
  void Prefetch(size_t count) const;
  bool Matches(size_t batch_index) const { return MatchesInAnyField(fields_, batch_index); }
  // Matches in any field of the bit mask `fields`, even one that the profile does not search.
  bool MatchesInAnyField(uint32_t fields, size_t batch_index) const;

 private:
  struct Word {
    PositionReader reader;
    const uint32_t* postings;
    // The word's position in the phrase, and the number of occurrences of its term there.
    uint32_t offset;
    uint32_t repeat_count;
    // Whether the term occurs earlier in the phrase.
    bool is_repeat;
  };

  // A word of the phrase, as a state of the Knuth-Morris-Pratt automaton.
  struct KmpState {
    // An index into `words_`.
    uint32_t word_index;
    // The length of the longest proper prefix of the phrase that also ends at this word.
    uint32_t border_length;
  };

  void BuildAutomaton(std::span<const int> terms);
  // Returns the number of positions written to `positions`; 0 if the lease has failed.
  size_t ReadPositions(const Word& word, int field, size_t batch_index,
                       std::vector<uint32_t>& positions) const;
  // Returns whether `field` has all of `words_` at their offsets from a common start position.
  bool MatchesInField(int field, size_t batch_index) const;
  bool RunAutomaton(int field, size_t batch_index) const;

  SearchState& state_;
  const Segment& segment_;
  // A bit mask of the fields that Matches() searches.
  uint32_t fields_ = 0;
  // Rarest first. With an automaton, only the first occurrence of each term.
  absl::InlinedVector<Word, 2> words_;
  // Empty unless the phrase has many repeats, each of which would read its term's positions again.
  std::vector<KmpState> automaton_;
};

}  // namespace fieldstone::shard
