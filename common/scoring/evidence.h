#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/scoring/hit.h"
#include "common/scoring/profile.h"
#include "common/scoring/similarity.h"
#include "common/scoring/statistics.h"

namespace fieldstone {

namespace v1 {
class Evidence;
class Explanation;
}  // namespace v1

// The tfs and field lengths of some documents for one query, packed for repeated rescoring. Under
// any profile, the scores are bit-identical to a search's. Immutable.
//
// Documents are indexed as in the message. A profile must be for the same schema.
class QueryEvidence {
 public:
  // Returns INVALID_ARGUMENT if the sizes of the lists in `proto` are inconsistent.
  static absl::StatusOr<QueryEvidence> FromProto(const v1::Evidence& proto);

  size_t size() const { return documents_.size(); }
  const std::string& id(size_t document) const { return labels_[document].id; }
  // Why `document` did not match the search that gathered the evidence. Empty if it matched.
  const std::string& mismatch(size_t document) const { return labels_[document].mismatch; }
  const Totals& totals() const { return totals_; }

  // Writes each document's rank to `ranks`, which has size() elements. Does not allocate. A
  // document with no term in a field that `profile` searches is not a hit, and scores only its
  // boost.
  void Score(const Profile& profile, std::span<Rank> ranks) const;

  // Fills in all but `Explanation.profile`.
  v1::Explanation Explain(const Profile& profile, size_t document) const;

 private:
  struct Term {
    std::string text;
    int field;
    uint64_t df;
    double idf;
  };

  // A query term that occurs in a document, in a field that its clause matches.
  struct Occurrence {
    uint16_t term;
    // The only such field, or kAnyField if there are several.
    int16_t field;
  };

  struct Document {
    // The offsets of its entries in `occurrences_` and of its rows in `counts_`: the lengths, then
    // the tfs of each occurrence.
    size_t first_occurrence;
    size_t first_count;
    uint32_t occurrence_count;
    uint32_t title_terms;
    double boost;
    bool exact_title;
  };

  struct Label {
    std::string id;
    std::string mismatch;
  };

  QueryEvidence() = default;

  bool HasTitleRules(const Similarity& similarity) const;
  double ComputeBonus(const Document& document, const Profile& profile,
                      const Similarity& similarity) const;
  Rank ComputeRank(const Document& document, const Profile& profile,
                   const Similarity& similarity) const;

  std::vector<std::string> fields_;
  std::optional<int> title_field_;
  Totals totals_;
  std::vector<Term> terms_;
  uint32_t title_terms_ = 0;
  std::vector<Document> documents_;
  std::vector<Label> labels_;
  std::vector<Occurrence> occurrences_;
  // Rows of one element per field.
  std::vector<uint32_t> counts_;
};

}  // namespace fieldstone
