#include "tools/static_export/dictionary.h"

#include <unicode/unistr.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_format.h"
#include "common/base/status_macros.h"
#include "common/base/string_list.h"
#include "common/text/code_points.h"
#include "common/text/completion_ranges.h"
#include "common/text/stemmer.h"
#include "tools/static_export/list_scorer.h"

namespace fieldstone::static_search {
namespace {

constexpr char kTitleKeyPrefix[] = "\1";
constexpr char kSynonymsKeyPrefix[] = "\2";

// A Hangul letter completes to syllables that do not begin with its bytes. A key made of the letter
// and this suffix, which no word contains, matches every prefix that starts with the letter and has
// no other key.
constexpr char kWildcardSuffix = '~';

std::vector<std::string> MakeHangulKeys(const Language& language) {
  std::vector<std::string> keys;
  for (const auto& [first, last] : {std::pair(0x1100, 0x11FF), std::pair(0xAC00, 0xD7A3)}) {
    for (UChar32 c = first; c <= last; ++c) {
      std::string letter;
      icu::UnicodeString(c).toUTF8String(letter);
      if (CompletionRanges(letter, language).ranges().size() > 1) {
        keys.push_back(letter + kWildcardSuffix);
      }
    }
  }
  return keys;
}

class DictionaryBuilder {
 public:
  DictionaryBuilder(const Corpus& corpus, std::span<const uint32_t> documents_by_id,
                    const Profile& profile, const Synonyms& synonyms, bool include_prefixes,
                    EntrySink sink)
      : corpus_(corpus),
        vocabulary_(corpus.vocabulary()),
        synonyms_(synonyms),
        include_prefixes_(include_prefixes),
        sink_(sink),
        scorer_(corpus, profile, documents_by_id),
        stemmer_(corpus.schema().language()),
        words_(SortIndexesByBytes(vocabulary_.word_tokens().size(),
                                  [this](uint32_t word) { return vocabulary_.word(word); })) {
    for (uint32_t term = 0; term < vocabulary_.size(); ++term) {
      terms_[vocabulary_.term(term)] = term;
    }
  }

  absl::Status AddTitles(std::span<const uint32_t> documents_by_id) {
    if (!scorer_.searches_title()) return absl::OkStatus();
    std::map<std::string, std::vector<uint32_t>> titles;
    for (uint32_t document = 0; document < documents_by_id.size(); ++document) {
      std::string key;
      for (const uint32_t term : corpus_.exact_title(documents_by_id[document])) {
        key.append(key.empty() ? kTitleKeyPrefix : " ").append(vocabulary_.term(term));
      }
      if (!key.empty()) titles[key].push_back(document);
    }
    for (auto& [key, documents] : titles) {
      RETURN_IF_ERROR(sink_({.key = key, .exact_title_documents = std::move(documents)}));
    }
    return absl::OkStatus();
  }

  absl::Status AddSynonyms() {
    // A term that no document has may have synonyms that some do, and each is a synonym of theirs.
    std::map<std::vector<std::string>, std::vector<std::string>> terms_by_synonyms;
    for (uint32_t term = 0; term < vocabulary_.size(); ++term) {
      for (const std::string& synonym : synonyms_.Lookup(vocabulary_.term(term))) {
        if (!synonym_keys_.try_emplace(synonym).second) continue;
        const std::span<const std::string> all = synonyms_.Lookup(synonym);
        terms_by_synonyms[{all.begin(), all.end()}].push_back(synonym);
      }
    }
    int number = 0;
    for (const auto& [all, terms] : terms_by_synonyms) {
      const std::vector<PostingSource> sources = GetSynonymSources(terms.front());
      size_t df = 0;
      for (const PostingSource source : sources) {
        df = std::max(df, corpus_.postings(source.term).size());
      }
      DictionaryEntry entry{.key = absl::StrFormat("%s%06d", kSynonymsKeyPrefix, number++),
                            .list = scorer_.Score(sources, df)};
      if (entry.list.empty()) continue;
      if (include_prefixes_) entry.completions = scorer_.Score(sources);
      for (const std::string& term : terms) synonym_keys_[term] = entry.key;
      RETURN_IF_ERROR(sink_(entry));
    }
    return absl::OkStatus();
  }

  absl::Status AddTermsAndPrefixes() {
    std::vector<std::string_view> texts;
    std::vector<std::string> hangul;
    for (const auto& [term, number] : terms_) texts.push_back(term);
    for (const auto& [term, key] : synonym_keys_) texts.emplace_back(term);
    if (include_prefixes_) {
      hangul = MakeHangulKeys(corpus_.schema().language());
      texts.insert(texts.end(), hangul.begin(), hangul.end());
      for (const uint32_t word : words_) texts.push_back(vocabulary_.word(word));
    }
    std::ranges::sort(texts);

    std::string_view previous;
    for (const std::string_view text : texts) {
      size_t size = std::ranges::mismatch(text, previous).in1 - text.begin();
      while (size < text.size()) {
        size = include_prefixes_ ? StepForward(text, size) : text.size();
        RETURN_IF_ERROR(AddCandidateKey(text.substr(0, size)));
      }
      previous = text;
    }
    return FlushPendingKey();
  }

 private:
  struct Candidate {
    std::string_view key;
    // Each is empty unless it matches something.
    std::vector<PostingSource> term_sources;
    std::string synonyms;
    std::vector<PostingSource> completions;
  };

  // Called with every possible key in byte order. Omits the keys that no lookup needs.
  absl::Status AddCandidateKey(std::string_view key) {
    Candidate next{.key = key};
    AddTermSource(key, next.term_sources);
    if (!scorer_.Matches(next.term_sources)) next.term_sources.clear();
    if (const auto found = synonym_keys_.find(key); found != synonym_keys_.end()) {
      next.synonyms = found->second;
    }
    if (include_prefixes_) next.completions = GetCompletionSources(key);
    if (!scorer_.Matches(next.completions)) next.completions.clear();

    const bool subsumes_pending = pending_ && pending_->term_sources.empty() &&
                                  pending_->synonyms.empty() && key.starts_with(pending_->key) &&
                                  next.completions == pending_->completions;
    if (!subsumes_pending) RETURN_IF_ERROR(FlushPendingKey());

    // A key that matches nothing is needed only as a prefix of one that does. So the words of
    // fields that are not searched are not published.
    while (!empty_prefixes_.empty() && !key.starts_with(empty_prefixes_.back())) {
      empty_prefixes_.pop_back();
    }
    if (next.term_sources.empty() && next.synonyms.empty() && next.completions.empty()) {
      if (include_prefixes_) empty_prefixes_.push_back(key);
      return absl::OkStatus();
    }
    for (const std::string_view empty_prefix : empty_prefixes_) {
      RETURN_IF_ERROR(sink_({std::string(empty_prefix)}));
    }
    empty_prefixes_.clear();
    pending_ = std::move(next);
    return absl::OkStatus();
  }

  absl::Status FlushPendingKey() {
    if (!pending_) return absl::OkStatus();
    const auto [key, term_sources, synonyms, completions] = *std::exchange(pending_, std::nullopt);
    DictionaryEntry entry{
        .key = std::string(key), .list = scorer_.Score(term_sources), .synonyms = synonyms};
    if (completions.size() == 1 && completions[0].word == PostingSource::kAllWords) {
      entry.completes_as = vocabulary_.term(completions[0].term);
    } else {
      entry.completions = scorer_.Score(completions);
    }
    return sink_(entry);
  }

  void AddTermSource(std::string_view term, std::vector<PostingSource>& sources) const {
    if (const auto found = terms_.find(term); found != terms_.end()) {
      sources.push_back({found->second});
    }
  }

  std::vector<PostingSource> GetSynonymSources(std::string_view term) const {
    std::vector<PostingSource> sources;
    for (const std::string& synonym : synonyms_.Lookup(term)) AddTermSource(synonym, sources);
    if (sources.empty()) AddTermSource(term, sources);
    std::ranges::sort(sources);
    return sources;
  }

  // Returns the sources of a prefix query for `prefix`. A term whose postings are all included
  // becomes a single source.
  std::vector<PostingSource> GetCompletionSources(std::string_view prefix) {
    std::vector<PostingSource> found = GetSynonymSources(stemmer_.Stem(prefix));
    const auto get_word_text = [this](uint32_t word) { return vocabulary_.word(word); };
    const CompletionRanges completions(prefix, corpus_.schema().language());
    for (const CompletionRanges::Range& range : completions.ranges()) {
      auto word =
          std::ranges::lower_bound(words_, std::string_view(range.first), {}, get_word_text);
      for (; word != words_.end() && get_word_text(*word) < range.end; ++word) {
        found.push_back({vocabulary_.word_tokens()[*word].term(), *word});
      }
    }
    std::ranges::sort(found);

    std::vector<PostingSource> sources;
    for (auto first = found.begin(); first != found.end();) {
      const uint32_t term = first->term;
      const auto end = std::ranges::upper_bound(first, found.end(), PostingSource{term});
      if (CoversAllPostings({first, end})) {
        sources.push_back({term});
      } else {
        sources.insert(sources.end(), first, end);
      }
      first = end;
    }
    return sources;
  }

  // Whether the sorted sources of one term name all its postings.
  bool CoversAllPostings(std::span<const PostingSource> sources) const {
    if (sources.back().word == PostingSource::kAllWords) return true;
    const size_t postings = corpus_.postings(sources[0].term).size();
    size_t max_covered = 0;
    for (const PostingSource source : sources) {
      max_covered += corpus_.word_posting_indexes(source.word).size();
    }
    if (max_covered < postings || sources.size() == 1) return max_covered == postings;
    std::vector<bool> covered(postings);
    for (const PostingSource source : sources) {
      for (const uint32_t index : corpus_.word_posting_indexes(source.word)) covered[index] = true;
    }
    return std::find(covered.begin(), covered.end(), false) == covered.end();
  }

  const Corpus& corpus_;
  const Vocabulary& vocabulary_;
  const Synonyms& synonyms_;
  const bool include_prefixes_;
  const EntrySink sink_;
  ListScorer scorer_;
  Stemmer stemmer_;
  const std::vector<uint32_t> words_;  // In byte order.
  absl::flat_hash_map<std::string_view, uint32_t> terms_;
  // By term: the key of its synonyms, or empty if they match nothing.
  std::map<std::string, std::string, std::less<>> synonym_keys_;

  // The last candidate, if it matches anything. The next one may make it redundant.
  std::optional<Candidate> pending_;
  // The unwritten prefixes of the last candidate that match nothing.
  std::vector<std::string_view> empty_prefixes_;
};

}  // namespace

absl::Status ForEachEntry(const Corpus& corpus, std::span<const uint32_t> documents_by_id,
                          const Profile& profile, const Synonyms& synonyms, bool include_prefixes,
                          EntrySink sink) {
  DictionaryBuilder dictionary(corpus, documents_by_id, profile, synonyms, include_prefixes, sink);
  if (profile.exact_title_first) RETURN_IF_ERROR(dictionary.AddTitles(documents_by_id));
  RETURN_IF_ERROR(dictionary.AddSynonyms());
  return dictionary.AddTermsAndPrefixes();
}

}  // namespace fieldstone::static_search
