#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/text/language.h"
#include "common/text/vocabulary.h"

// Common grams speed up phrases of stop words, like Lucene's CommonGramsFilter. Most documents
// contain all the words of "to be or not to be", but almost none contains the phrase. So for each
// pair of adjacent stop words, a segment stores a term whose postings have no counts or positions.
// It only reduces the documents whose positions are read, and affects no score or statistic.
namespace fieldstone::shard {

// The first byte of a common gram, which makes it sort before every word.
inline constexpr char kCommonGramPrefix = '\2';

inline bool IsCommonGram(std::string_view term) { return term.starts_with(kCommonGramPrefix); }

// The terms of a language's default stop words, even if a schema overrides that list. Phrases match
// by term, so "to beings" has the same common gram as "to be". Immutable.
class StopTerms {
 public:
  explicit StopTerms(const Language& language);

  // Returns the ordinal of `term`, from 1 in byte order, or 0 if it is not a stop term.
  uint32_t GetOrdinal(std::string_view term) const;
  // One more than the largest ordinal.
  uint32_t end() const { return terms_.size() + 1; }
  std::string MakeGram(uint32_t first, uint32_t second) const;

 private:
  std::vector<std::string> terms_;
  absl::flat_hash_map<std::string, uint32_t> ordinals_;
};

// Appends to `grams` the common grams that every match of a phrase contains, possibly with
// duplicates. `phrase` holds indexes into `terms`.
void AppendCommonGrams(std::span<const int> phrase, std::span<const std::string> terms,
                       const Language& language, std::vector<std::string>& grams);

// Collects the common grams of a new segment. Not thread-safe.
class CommonGramCollector {
 public:
  // `vocabulary` must have analyzed all the text.
  CommonGramCollector(const Language& language, const Vocabulary& vocabulary);

  // Adds the word ids of one field value. `doc_id` must not decrease between calls.
  void Add(uint32_t doc_id, std::span<const uint32_t> words);

  // ForEach() visits the grams in byte order, each with ascending doc ids, and stops at the first
  // error.
  using Visit = absl::Status(std::string_view gram, std::span<const uint32_t> doc_ids);
  absl::Status ForEach(absl::FunctionRef<Visit> visit) const;

 private:
  struct GramOccurrence {
    uint32_t gram_id;
    uint32_t doc_id;
  };

  const StopTerms& terms_;
  // The StopTerms ordinal of each word id.
  std::vector<uint16_t> ordinals_;
  // Only the first `count_` are in use.
  std::vector<GramOccurrence> occurrences_;
  size_t count_ = 0;
};

}  // namespace fieldstone::shard
