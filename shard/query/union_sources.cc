#include "shard/query/union_sources.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "common/base/hash.h"
#include "common/text/completion_ranges.h"
#include "shard/segment/word_list.h"

namespace fieldstone::shard {
namespace {

// Looking a word up costs about as much as reading this many postings.
constexpr uint64_t kPostingsPerLookup = 16;

struct SourceWord {
  SourceWord(std::string word_term, std::string_view word_posting_set)
      : term(std::move(word_term)), hash(StableHash(term)), posting_set(word_posting_set) {}

  std::string term;
  uint64_t hash;
  // Encoded as in the word list; empty means all postings of the term.
  std::string_view posting_set;
};

// Stops once it has more than `max_count` words.
std::vector<SourceWord> ListSourceWords(const Segment& segment, const Language& language,
                                        const CompiledQuery& query, const TermUnion& term_union,
                                        uint64_t max_count, PageLease& lease) {
  std::vector<SourceWord> words;
  words.reserve(term_union.members.size());
  for (const int member : term_union.members) words.emplace_back(query.terms[member], "");
  if (term_union.prefix.empty()) return words;
  const CompletionRanges completions(term_union.prefix, language);
  for (const CompletionRanges::Range& range : completions.ranges()) {
    ForEachWord(segment, range.first, lease, [&](const WordCursor& cursor) {
      if (words.size() > max_count || cursor.word() >= range.end) return false;
      if (!lease.meter().Charge(kPostingsPerLookup)) return false;
      words.emplace_back(cursor.GetTerm(), cursor.posting_set());
      return true;
    });
  }
  return words;
}

void SelectPostings(std::string_view posting_set, std::vector<uint8_t>& selected,
                    std::vector<uint32_t>& posting_indexes) {
  if (posting_set.empty()) selected.clear();
  if (selected.empty()) return;
  posting_indexes.clear();
  DecodePostingSet(posting_set, selected.size(), posting_indexes);
  for (const uint32_t index : posting_indexes) selected[index] = 1;
}

}  // namespace

std::optional<std::vector<UnionSource>> FindUnionSources(const Segment& segment,
                                                         const Language& language,
                                                         const CompiledQuery& query,
                                                         const TermUnion& term_union,
                                                         uint64_t& budget, PageLease& lease) {
  const auto consume_budget = [&budget](uint64_t postings) {
    if (postings > budget) return false;
    budget -= postings;
    return true;
  };
  const std::vector<SourceWord> words =
      ListSourceWords(segment, language, query, term_union, budget / kPostingsPerLookup, lease);
  if (!lease.status().ok() || !consume_budget(words.size() * kPostingsPerLookup))
    return std::nullopt;

  std::vector<UnionSource> sources;
  sources.reserve(words.size());
  absl::flat_hash_map<std::string_view, size_t> source_indexes(words.size());
  std::vector<uint32_t> posting_indexes;
  for (size_t i = 0; i < words.size(); ++i) {
    constexpr size_t kPrefetchDistance = 8;
    if (i + 2 * kPrefetchDistance < words.size())
      segment.PrefetchSlot(words[i + 2 * kPrefetchDistance].hash, lease);
    if (i + kPrefetchDistance < words.size())
      segment.PrefetchRecord(words[i + kPrefetchDistance].hash, lease);
    const SourceWord& word = words[i];
    const auto [entry, is_new] = source_indexes.try_emplace(word.term, sources.size());
    if (is_new) {
      const TermRecord record = segment.Find(word.term, word.hash, lease);
      if (!consume_budget(record.list.size())) return std::nullopt;
      sources.push_back({word.term, record,
                         std::vector<uint8_t>(word.posting_set.empty() ? 0 : record.list.size())});
    }
    std::vector<uint8_t>& selected = sources[entry->second].selected;
    if (!lease.meter().Charge(kPostingsPerLookup + selected.size())) return std::nullopt;
    SelectPostings(word.posting_set, selected, posting_indexes);
  }
  for (UnionSource& source : sources) {
    if (std::ranges::count(source.selected, 0) == 0) source.selected.clear();
  }
  std::erase_if(sources, [](const UnionSource& source) { return source.record.list.empty(); });
  return sources;
}

}  // namespace fieldstone::shard
