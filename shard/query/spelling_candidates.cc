#include "shard/query/spelling_candidates.h"

#include <algorithm>
#include <bit>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "common/base/hash.h"
#include "common/base/status_macros.h"
#include "common/schema/document.h"
#include "common/text/edit_distance.h"
#include "common/text/word_locator.h"
#include "fieldstone/v1/document.pb.h"
#include "shard/query/word_trie.h"

namespace fieldstone::shard {
namespace {

// The number of visible documents that contain a word, and the one with the smallest id.
struct MatchingDocuments {
  uint64_t count = 0;
  std::string_view first_id;
  DocAddress first{};
};

MatchingDocuments FindDocumentsWithWord(const LiveSegment& live, uint32_t segment_index,
                                        const WordCursor& word, VisibleDocuments& visible,
                                        PageLease& lease) {
  const Segment& segment = *live.segment;
  const std::string term = word.GetTerm();
  const TermRecord record = segment.Find(term, StableHash(term), lease);
  constexpr uint64_t kUnitsPerPosting = 4;
  if (!lease.meter().Charge(kUnitsPerPosting * record.list.size())) return {};
  std::vector<uint32_t> posting_indexes;
  DecodePostingSet(word.posting_set(), record.list.size(), posting_indexes);
  MatchingDocuments matching;
  uint32_t min_id_rank = UINT32_MAX;
  uint32_t posting = 0;
  auto next_index = posting_indexes.begin();
  record.list.ForEach([&](uint32_t document, uint8_t /*impact*/) {
    if (next_index == posting_indexes.end() || *next_index != posting++) return;
    ++next_index;
    if (!visible.Contains(segment_index, document)) return;
    ++matching.count;
    Row lengths;
    segment.ReadLengths(document, lease, lengths);
    if (lengths[segment.columns().id_rank()] >= min_id_rank) return;
    min_id_rank = lengths[segment.columns().id_rank()];
    matching.first = {segment_index, document};
  });
  if (matching.count > 0) matching.first_id = segment.GetId(matching.first.document, lease);
  return matching;
}

// Returns `word` as the stored document writes it, because folding removes case and accents.
absl::StatusOr<std::string> ReadOriginalSpelling(const Snapshot& snapshot, DocAddress address,
                                                 const std::string& word, WorkMeter& meter) {
  ASSIGN_OR_RETURN(const fieldstone::v1::Document stored,
                   snapshot.Fetch(std::bit_cast<uint64_t>(address)));
  DocumentParser parser(snapshot.schema());
  ASSIGN_OR_RETURN(const ParsedDocument* const document, parser.Parse(stored.json()));
  std::string_view spelling;
  for (const std::vector<std::string_view>& values : document->fields) {
    for (const std::string_view value : values) {
      LocateWords(
          value, snapshot.schema().language(), meter,
          [&](std::string_view other) { return spelling.empty() && other == word; },
          [&](const LocatedWord& found) {
            spelling = value.substr(found.begin, found.end - found.begin);
          });
      RETURN_IF_ERROR(meter.status());
      if (!spelling.empty())
        return spelling.size() > 4 * word.size() ? word : std::string(spelling);
    }
  }
  return word;
}

// Adds the visible words at edit distance `min_distance` to `nearest`. A closer word lowers
// `min_distance` and replaces them.
void CollectNearestWords(const Snapshot& snapshot, VisibleDocuments& visible,
                         EditDistance& distance, SearchState& state, int& min_distance,
                         std::map<std::string, MatchingDocuments>& nearest) {
  for (uint32_t segment_index = 0;
       segment_index < snapshot.segments().size() && state.PollInterrupt(); ++segment_index) {
    const LiveSegment& live = snapshot.segments()[segment_index];
    const auto consider = [&](const WordCursor& other, int edit_count) {
      const MatchingDocuments found =
          FindDocumentsWithWord(live, segment_index, other, visible, state.lease);
      if (found.count == 0) return;
      if (std::exchange(min_distance, edit_count) > edit_count) nearest.clear();
      MatchingDocuments& total = nearest[std::string(other.word())];
      if (total.count == 0 || found.first_id < total.first_id)
        total = {total.count, found.first_id, found.first};
      total.count += found.count;
    };
    WalkWordTrie(*live.segment, state.derived_cache, state.lease,
                 [&](const WordCursor& other, size_t shared) {
                   const int edit_count = distance.GetDistanceTo(other.word(), shared);
                   if (edit_count <= min_distance) consider(other, edit_count);
                   return distance.rejected_prefix_bytes();
                 });
  }
}

}  // namespace

absl::Status FindSpellingCandidates(const Snapshot& snapshot, VisibleDocuments& visible,
                                    std::string_view word, SearchState& state,
                                    v1::SpellingCandidates& candidates) {
  // Searching within one edit is far cheaper than within two, and usually suffices.
  int min_distance = 0;
  std::map<std::string, MatchingDocuments> nearest;
  for (int max_edits = 1, limit = EditDistance(word).max_edits();
       max_edits <= limit && nearest.empty(); ++max_edits) {
    EditDistance distance(word, max_edits);
    min_distance = max_edits;
    CollectNearestWords(snapshot, visible, distance, state, min_distance, nearest);
  }
  RETURN_IF_ERROR(state.lease.status());
  candidates.set_edit_distance(min_distance);
  for (const auto& [text, matching] : nearest) {
    if (!state.PollInterrupt()) break;
    v1::SpellingCandidates::Word& out = *candidates.add_words();
    out.set_word(text);
    out.set_document_count(matching.count);
    out.mutable_first_id()->assign(matching.first_id);
    // A snapshot may have no document store.
    if (snapshot.documents() == nullptr) continue;
    ASSIGN_OR_RETURN(*out.mutable_spelling(),
                     ReadOriginalSpelling(snapshot, matching.first, text, state.lease.meter()));
  }
  return state.lease.status();
}

}  // namespace fieldstone::shard
