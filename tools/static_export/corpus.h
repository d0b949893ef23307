#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "common/base/limits.h"
#include "common/schema/document.h"
#include "common/schema/schema.h"
#include "common/scoring/statistics.h"
#include "common/text/vocabulary.h"

namespace fieldstone::static_search {

// An in-memory inverted index of a collection. Documents are numbered in the order in which they
// are added. Not thread-safe.
class Corpus {
 public:
  using PerField = std::array<uint32_t, kMaxTextFields>;

  struct Document {
    PerField lengths{};
    // The number of distinct terms in the title: all, and those that occur other than as stop
    // words.
    uint32_t title_terms = 0;
    uint32_t title_content_terms = 0;
  };

  // A term's occurrences in one document.
  struct Counts {
    Counts& operator+=(const Counts& other);
    bool operator==(const Counts&) const = default;
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Counts& counts) {
      return Hash::combine(std::move(hash), counts.tf, counts.title_content);
    }

    PerField tf{};
    // Whether the title has it as other than a stop word.
    bool title_content = false;
  };

  struct Posting {
    uint32_t document;
    uint32_t counts;  // An index into counts_.
  };

  explicit Corpus(Schema schema) : schema_(std::move(schema)), vocabulary_(schema_.language()) {}

  void Add(const ParsedDocument& parsed);

  const Schema& schema() const { return schema_; }
  const Vocabulary& vocabulary() const { return vocabulary_; }
  const Totals& totals() const { return totals_; }
  std::span<const Document> documents() const { return documents_; }
  std::span<const Posting> postings(uint32_t term) const { return postings_[term]; }
  const Counts& counts(Posting posting) const { return counts_[posting.counts]; }
  // Returns the indexes, in its term's postings, of the documents that contain the unstemmed
  // `word`.
  std::span<const uint32_t> word_posting_indexes(uint32_t word) const {
    return word_posting_indexes_[word];
  }
  // The terms of a document's title in order, or none if no query could equal it.
  std::span<const uint32_t> exact_title(uint32_t document) const { return titles_[document]; }

 private:
  void AddField(int field, std::span<const std::string_view> values);
  // Returns the counts of `term` in the document being added.
  Counts& GetPendingCounts(uint32_t term);

  const Schema schema_;
  Vocabulary vocabulary_;
  Totals totals_;
  std::vector<Document> documents_;
  std::vector<std::vector<uint32_t>> titles_;
  std::vector<std::vector<Posting>> postings_;
  std::vector<std::vector<uint32_t>> word_posting_indexes_;
  // Few distinct values occur, so postings share them.
  std::vector<Counts> counts_;
  absl::flat_hash_map<Counts, uint32_t> counts_indexes_;

  // The terms of the document being added. Until it is finished, its postings point here.
  std::vector<std::pair<uint32_t, Counts>> pending_terms_;
  std::vector<uint32_t> words_;
};

}  // namespace fieldstone::static_search
