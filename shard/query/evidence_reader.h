#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "common/schema/schema.h"
#include "fieldstone/v1/relevance.pb.h"
#include "shard/query/boost.h"
#include "shard/query/document_set.h"
#include "shard/query/phrase_matcher.h"
#include "shard/query/segment_search.h"

namespace fieldstone::shard {

// Reads the tfs and lengths behind scores from one segment, for explanations and features. Check
// the lease's status afterward. Not thread-safe.
class EvidenceReader {
 public:
  // `state` and `schema` must outlive this.
  EvidenceReader(SearchState& state, const Schema& schema, const SegmentSearch& search);
  EvidenceReader(const EvidenceReader&) = delete;
  EvidenceReader& operator=(const EvidenceReader&) = delete;

  // Returns every field except `mismatch`. The result does not depend on the plan's profile.
  fieldstone::v1::DocumentEvidence Read(uint32_t document);

  // Returns why the document of the last Read() does not match the plan, or "" if it matches.
  std::string FindMismatch();

 private:
  // Returns zeros if the document does not contain `term`.
  Row ReadTermCounts(int term) const;
  bool TitleContainsQuery(int title) const;
  bool Matches(const CompiledQuery::Phrase& phrase) const;
  bool PassesFilter();
  PhraseMatcher MakePhraseMatcher(const CompiledQuery::Phrase& phrase) const;
  std::string DescribePhrase(const CompiledQuery::Phrase& phrase) const;

  SearchState& state_;
  const Schema& schema_;
  const SegmentSearch search_;
  const CompiledQuery& query_;
  const v1::SearchOptions& options_;
  std::optional<SegmentBoost> boost_;
  std::optional<DocumentSet> filter_matches_;
  std::deque<std::string> scratch_;
  // One per query term; nullopt if the segment does not contain the term.
  std::vector<std::optional<RangeIndex>> indexes_;

  // The document of the last Read(), and its posting index or kNoPosting for each term.
  uint32_t document_ = 0;
  std::vector<uint32_t> postings_;
};

}  // namespace fieldstone::shard
