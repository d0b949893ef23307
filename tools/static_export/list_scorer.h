#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "common/scoring/profile.h"
#include "common/scoring/similarity.h"
#include "tools/static_export/corpus.h"
#include "tools/static_export/entry.h"

namespace fieldstone::static_search {

// Selects postings of `term`: all of them, or those of the documents that contain the unstemmed
// `word`.
struct PostingSource {
  static constexpr uint32_t kAllWords = UINT32_MAX;

  auto operator<=>(const PostingSource&) const = default;

  uint32_t term;
  uint32_t word = kAllWords;
};

// Computes the impact lists of a corpus under a profile. Not thread-safe.
class ListScorer {
 public:
  // `documents_by_id` has the corpus's documents in the order of their ids. It and `corpus` must
  // outlive the scorer.
  ListScorer(const Corpus& corpus, const Profile& profile,
             std::span<const uint32_t> documents_by_id);

  // Returns the list of a virtual term whose tfs are the sums over `sources`, which must be sorted.
  // A posting counts once however many sources select it. `df` defaults to the number of documents
  // selected.
  ImpactList Score(std::span<const PostingSource> sources,
                   std::optional<uint64_t> df = std::nullopt);

  // Whether Score() would return any document. Fields of weight 0 are not searched.
  bool Matches(std::span<const PostingSource> sources) const;

  bool searches_title() const { return title_field_.has_value(); }

 private:
  struct Accumulator {
    Corpus::Counts counts;
    // The last term that was added to `counts`.
    std::optional<uint32_t> term;
  };

  template <typename Visit>
  void ForEachPosting(PostingSource source, Visit visit) const;
  PostingImpact ComputePostingImpact(const Corpus::Counts& counts,
                                     const Corpus::Document& document) const;

  const Corpus& corpus_;
  const Similarity similarity_;
  const bool has_title_bonus_;
  const std::span<const uint32_t> documents_by_id_;
  std::optional<int> title_field_;
  std::vector<uint32_t> export_numbers_;   // The inverse of `documents_by_id_`.
  std::vector<Accumulator> accumulators_;  // By export number. Reset after each call.
};

}  // namespace fieldstone::static_search
