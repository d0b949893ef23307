#include "tools/static_export/corpus.h"

namespace fieldstone::static_search {

Corpus::Counts& Corpus::Counts::operator+=(const Counts& other) {
  for (int field = 0; field < kMaxTextFields; ++field) tf[field] += other.tf[field];
  title_content |= other.title_content;
  return *this;
}

void Corpus::Add(const ParsedDocument& parsed) {
  documents_.emplace_back();
  titles_.emplace_back();
  ++totals_.documents;
  for (int field = 0; field < schema_.field_count(); ++field) AddField(field, parsed.fields[field]);
  for (const auto& [term, counts] : pending_terms_) {
    const auto [entry, is_new] = counts_indexes_.try_emplace(counts, counts_.size());
    if (is_new) counts_.push_back(counts);
    postings_[term].back().counts = entry->second;
  }
  pending_terms_.clear();
}

void Corpus::AddField(int field, std::span<const std::string_view> values) {
  Document& document = documents_.back();
  uint32_t& length = document.lengths[field];
  const bool is_title = field == schema_.title_field();
  for (const std::string_view value : values) {
    words_.clear();
    vocabulary_.AnalyzeWords(value, words_);
    if (words_.empty()) continue;
    const std::span<const Token> tokens = vocabulary_.word_tokens();
    postings_.resize(vocabulary_.size());
    word_posting_indexes_.resize(tokens.size());

    for (const uint32_t word : words_) {
      const Token token = tokens[word];
      Counts& counts = GetPendingCounts(token.term());
      if (++counts.tf[field] == 1 && is_title) ++document.title_terms;
      if (is_title && !token.stop_word() && !std::exchange(counts.title_content, true)) {
        ++document.title_content_terms;
      }
      const auto posting_index = static_cast<uint32_t>(postings_[token.term()].size() - 1);
      if (word_posting_indexes_[word].empty() ||
          word_posting_indexes_[word].back() != posting_index) {
        word_posting_indexes_[word].push_back(posting_index);
      }
    }
    for (const Vocabulary::Bigram& pair : vocabulary_.bigrams()) {
      ++GetPendingCounts(pair.token.term()).tf[field];
    }

    if (is_title) {
      // As a phrase, a query never spans two values.
      titles_.back().clear();
      if (length == 0 && words_.size() <= kMaxQueryTerms) {
        for (const uint32_t word : words_) titles_.back().push_back(tokens[word].term());
      }
    }
    length += words_.size();
  }
  totals_.field_length[field] += length;
  if (length > 0) ++totals_.field_documents[field];
}

Corpus::Counts& Corpus::GetPendingCounts(uint32_t term) {
  const auto document = static_cast<uint32_t>(documents_.size() - 1);
  std::vector<Posting>& postings = postings_[term];
  if (postings.empty() || postings.back().document != document) {
    postings.push_back({document, static_cast<uint32_t>(pending_terms_.size())});
    pending_terms_.emplace_back(term, Counts{});
  }
  return pending_terms_[postings.back().counts].second;
}

}  // namespace fieldstone::static_search
