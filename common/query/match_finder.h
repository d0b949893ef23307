#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "common/base/work_meter.h"
#include "common/query/compiled_query.h"
#include "common/schema/schema.h"

namespace fieldstone {

// An additional term that counts as the query term `term`, such as a synonym or a completion.
struct TermVariant {
  std::string_view text;  // Analyzed, like CompiledQuery::terms.
  int term;
};

// Finds the words of a text that a query matches: standalone terms anywhere in their fields, and
// the terms of a required phrase where the whole phrase occurs. Immutable.
class MatchFinder {
 public:
  static constexpr int16_t kNoTerm = -1;

  struct Match {
    // Byte offsets, as in LocatedWord.
    uint32_t begin;
    uint32_t end;
    int16_t term;
    int16_t bigram_term;    // The CJK bigram that ends here, or kNoTerm.
    bool continues_phrase;  // Whether this match and the previous one are in one phrase.
  };

  // `schema` must outlive the finder, which is incomplete if `meter` interrupts this.
  MatchFinder(const Schema& schema, const CompiledQuery& query,
              std::span<const TermVariant> variants, WorkMeter& meter);

  // Returns the matches in one value of `field`, in order, or none if `meter` is interrupted.
  std::vector<Match> FindMatches(int field, std::string_view value, WorkMeter& meter) const;

 private:
  // One bit per word of the concatenated phrases, longest phrase first, so that one shift advances
  // all of them (Baeza-Yates and Gonnet's shift-and).
  using PhraseBits = absl::InlinedVector<uint64_t, 1>;

  // The query terms and phrase words that one term of the text matches.
  struct TermInfo {
    absl::InlinedVector<int16_t, 4> terms;
    PhraseBits phrase_words;
  };

  void AddStandaloneTerms(const CompiledQuery& query);
  // Returns, for each term, its bits in the phrases.
  std::vector<PhraseBits> AddPhrases(const CompiledQuery& query);
  void AddTermInfo(std::string_view text, int term, const PhraseBits& phrase_words);

  const TermInfo* FindTermInfo(std::string_view text) const;
  int16_t FindStandaloneTerm(const TermInfo* info, int field) const;
  // Advances `state` by one word. Returns the length of the longest phrase that ends there, or 0.
  int AdvancePhrases(PhraseBits& state, const TermInfo& info, int field) const;

  const Schema& schema_;
  absl::flat_hash_map<std::string, TermInfo> term_infos_;
  // For each term, a mask of the fields in which it matches outside a phrase.
  PerTerm<uint32_t> standalone_fields_;
  uint32_t searched_fields_ = 0;
  std::vector<PhraseBits> first_words_;  // By field, for the phrases that can match in it.
  PhraseBits last_words_;
  std::vector<int> phrase_length_;  // For each bit.
  // Indexed by a word's first byte, with one bit per second byte (modulo 32) that can begin a
  // match. Most words fail this filter, and so need no stemming or lookup.
  std::array<uint32_t, 256> prefix_filter_{};
};

}  // namespace fieldstone
