#include "shard/check/document_digest.h"

#include <algorithm>
#include <set>
#include <utility>

#include "common/base/hash.h"
#include "common/base/varint.h"
#include "common/text/per_language.h"
#include "shard/segment/column.h"
#include "shard/segment/common_grams.h"

namespace fieldstone::shard {
namespace {

// The vocabulary is reset at either limit. Many words may share a term, so the first alone would
// not bound memory.
constexpr size_t kMaxTerms = size_t{1} << 18;
constexpr size_t kMaxTokens = size_t{1} << 24;

uint64_t Mix(uint64_t term_hash, uint64_t key) {
  constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;
  const uint64_t sum = term_hash + key * kOdd;
  const __uint128_t product = __uint128_t{sum} * (sum ^ kOdd);
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

uint64_t HashOccurrence(uint64_t term_hash, int field, uint64_t position) {
  return Mix(term_hash, 1 + position * kMaxTextFields + field);
}

uint64_t HashTitleTerm(uint64_t term_hash) { return Mix(term_hash, 0); }
uint64_t HashWord(uint64_t term_hash, std::string_view word) {
  return Mix(term_hash, StableHash(word));
}

uint64_t HashValue(int attribute, std::string_view value) {
  return Mix(StableHash(value), ~uint64_t{0} - attribute);
}

}  // namespace

void AddToDigests(std::string_view term, const Postings& postings, RowColumns columns,
                  std::span<uint64_t> digests) {
  const uint64_t hash = StableHash(term);
  const uint32_t* counts = postings.counts.data();
  const char* deltas = postings.positions.data();
  for (const uint32_t document : postings.documents) {
    const char* const first_delta = deltas;
    uint64_t digest = counts[columns.title_content_flag()] * HashTitleTerm(hash);
    for (int field = 0; field < columns.field_count; ++field) {
      uint64_t position = 0;
      for (uint32_t i = 0; i < counts[field]; ++i) {
        position += ReadVarint(deltas);
        digest += HashOccurrence(hash, field, position);
      }
    }
    // A posting without occurrences also counts. Only common grams should have such postings.
    digests[document] += deltas == first_delta ? hash : digest;
    counts += columns.posting_column_count();
  }
  for (uint32_t form = 0; form < postings.forms.size(); ++form) {
    const uint64_t digest = HashWord(hash, postings.forms.words[form]);
    for (const uint32_t index : postings.forms.posting_indexes[form])
      digests[postings.documents[index]] += digest;
  }
}

void AddToDigests(const Segment& segment, int attribute, PageLease& lease,
                  std::span<uint64_t> digests) {
  const Column column(segment, attribute, lease);
  for (uint32_t document = 0; document < digests.size() && lease.status().ok(); ++document) {
    column.ForEachOrdinal(document, [&](uint32_t ordinal) {
      digests[document] += HashValue(attribute, column.GetValue(ordinal));
    });
  }
}

TextDigester::Expected TextDigester::Digest(const ParsedDocument& document) {
  if (!vocabulary_ || hashes_.size() > kMaxTerms || analyzed_token_count_ > kMaxTokens) {
    vocabulary_.emplace(schema_.language());
    hashes_.clear();
    stop_ordinals_.clear();
    analyzed_token_count_ = 0;
  }
  Expected expected;
  ++document_count_;
  const StopTerms& stop_terms = PerLanguage<StopTerms>(schema_.language());
  std::set<std::pair<uint32_t, uint32_t>> common_grams;
  for (const auto& [attribute, value] :
       std::set(document.attributes.begin(), document.attributes.end())) {
    expected.digest += HashValue(attribute, value);
  }
  for (int field = 0; field < schema_.field_count(); ++field) {
    tokens_.clear();
    uint64_t position = 0;
    for (const std::string_view value : document.fields[field]) {
      const size_t first = tokens_.size();
      words_.clear();
      vocabulary_->AnalyzeWords(value, words_);
      for (size_t term = hashes_.size(), end = vocabulary_->size(); term < end; ++term) {
        hashes_.push_back(StableHash(vocabulary_->term(term)));
        stop_ordinals_.push_back(stop_terms.GetOrdinal(vocabulary_->term(term)));
      }
      last_document_by_word_.resize(vocabulary_->word_tokens().size());
      for (const uint32_t word : words_) {
        const Token token = tokens_.emplace_back(vocabulary_->word_tokens()[word]);
        if (std::exchange(last_document_by_word_[word], document_count_) == document_count_)
          continue;
        expected.digest += HashWord(hashes_[token.term()], vocabulary_->word(word));
      }
      for (const auto& [offset, token] : vocabulary_->bigrams()) {
        expected.digest += HashOccurrence(hashes_[token.term()], field, position + offset);
      }
      uint32_t previous_ordinal = 0;
      for (const Token token : std::span(tokens_).subspan(first)) {
        expected.digest += HashOccurrence(hashes_[token.term()], field, position++);
        const uint32_t ordinal = stop_ordinals_[token.term()];
        if (previous_ordinal != 0 && ordinal != 0) common_grams.emplace(previous_ordinal, ordinal);
        previous_ordinal = ordinal;
      }
      if (tokens_.size() > first) ++position;  // Values are one position apart.
    }
    expected.lengths[field] = tokens_.size();
    analyzed_token_count_ += tokens_.size();
    if (field == schema_.title_field()) AddTitleTerms(expected);
  }
  for (const auto& [first, second] : common_grams) {
    expected.digest += StableHash(stop_terms.MakeGram(first, second));
  }
  return expected;
}

void TextDigester::AddTitleTerms(Expected& expected) {
  const RowColumns columns{schema_.field_count()};
  std::ranges::sort(tokens_, {}, [](Token token) { return token.term(); });
  for (auto token = tokens_.begin(); token != tokens_.end();) {
    const uint32_t term = token->term();
    bool only_as_stop_word = true;
    for (; token != tokens_.end() && token->term() == term; ++token) {
      only_as_stop_word &= token->stop_word();
    }
    ++expected.lengths[columns.title_terms(/*with_stop_words=*/true)];
    if (only_as_stop_word) continue;
    ++expected.lengths[columns.title_terms(/*with_stop_words=*/false)];
    expected.digest += HashTitleTerm(hashes_[term]);
  }
}

}  // namespace fieldstone::shard
