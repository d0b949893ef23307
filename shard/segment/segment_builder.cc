#include "shard/segment/segment_builder.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "common/base/status_macros.h"
#include "common/base/varint.h"
#include "shard/segment/common_grams.h"

namespace fieldstone::shard {

namespace {

thread_local std::vector<uint32_t> reusable_words;

}  // namespace

SegmentBuilder::SegmentBuilder(const Schema& schema)
    : schema_(schema),
      columns_{schema.field_count()},
      vocabulary_(schema.language()),
      words_(std::move(reusable_words)),
      attributes_(schema.attributes().size()) {
  words_.clear();
}

SegmentBuilder::~SegmentBuilder() { reusable_words = std::move(words_); }

void SegmentBuilder::Add(uint64_t sequence, std::string_view id, const ParsedDocument& document) {
  const auto doc_id = static_cast<uint32_t>(ids_.size());
  ids_.emplace_back(sequence, id);
  Row lengths{};
  for (int field = 0; field < columns_.field_count; ++field) {
    const size_t field_start = words_.size();
    uint32_t position = 0;
    for (const std::string_view value : document.fields[field]) {
      const size_t value_start = words_.size();
      vocabulary_.AnalyzeWords(value, words_);
      const auto count = static_cast<uint32_t>(words_.size() - value_start);
      if (count == 0) continue;
      runs_.push_back({doc_id, static_cast<uint32_t>(field), count, position});
      for (const auto& [offset, token] : vocabulary_.bigrams()) {
        bigrams_.emplace_back(token.term(), Occurrence{.doc_id = doc_id,
                                                       .position = position + offset,
                                                       .field = static_cast<uint64_t>(field),
                                                       .stop_word = 1,
                                                       .form = FormIndex::kMaxForms});
      }
      position += count + 1;  // The gap keeps a phrase from spanning two values.
    }
    lengths[field] = words_.size() - field_start;
    if (field == schema_.title_field()) CountTitleTerms(field_start, lengths.data());
  }
  lengths_.insert(lengths_.end(), lengths.begin(),
                  lengths.begin() + columns_.length_column_count());
  for (const auto& [attribute, value] : document.attributes) {
    attributes_[attribute].AddDocumentValue(doc_id, attributes_[attribute].AddValue(value));
  }
}

void SegmentBuilder::CountTitleTerms(size_t first_word, uint32_t* lengths) {
  title_.clear();
  for (const uint32_t word : std::span(words_).subspan(first_word))
    title_.push_back(vocabulary_.word_tokens()[word]);
  std::ranges::sort(title_, {}, [](Token t) { return std::pair(t.term(), t.stop_word()); });
  for (size_t i = 0; i < title_.size(); ++i) {
    if (i > 0 && title_[i].term() == title_[i - 1].term()) continue;
    ++lengths[columns_.title_terms(/*with_stop_words=*/true)];
    if (!title_[i].stop_word()) ++lengths[columns_.title_terms(/*with_stop_words=*/false)];
  }
}

SegmentBuilder::FormIndex::FormIndex(const Vocabulary& vocabulary)
    : form(vocabulary.word_tokens().size()), starts(vocabulary.size() + 1), words(form.size()) {
  const std::span<const Token> tokens = vocabulary.word_tokens();
  for (const Token token : tokens) ++starts[token.term() + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<uint32_t> form_counts(vocabulary.size());
  for (uint32_t word = 0; word < tokens.size(); ++word) {
    const uint32_t term = tokens[word].term();
    form[word] = std::min(form_counts[term], kMaxForms);
    words[starts[term] + form_counts[term]++] = word;
  }
}

void SegmentBuilder::BuildSurfaceForms(std::span<const Occurrence> occurrences,
                                       std::span<const uint32_t> words, SurfaceForms& forms) const {
  for (const uint32_t word : words.first(std::min<size_t>(words.size(), FormIndex::kMaxForms)))
    forms.Add(vocabulary_.word(word));
  if (words.size() < 2) return;
  uint32_t posting_index = 0;
  uint32_t doc_id = occurrences.front().doc_id;
  for (const Occurrence next : occurrences) {
    posting_index += static_cast<uint32_t>(
        std::exchange(doc_id, static_cast<uint32_t>(next.doc_id)) != next.doc_id);
    if (next.form == FormIndex::kMaxForms) continue;
    std::vector<uint32_t>& posting_indexes = forms.posting_indexes[next.form];
    if (posting_indexes.empty() || posting_indexes.back() != posting_index)
      posting_indexes.push_back(posting_index);
  }
}

void SegmentBuilder::BuildPostings(std::span<const Occurrence> occurrences,
                                   Postings& postings) const {
  const size_t width = columns_.posting_column_count();
  const size_t max_postings = std::min(occurrences.size(), ids_.size());
  postings.Clear();
  postings.documents.resize(max_postings);
  postings.position_starts.resize(max_postings + 1);
  postings.counts.resize(max_postings * width);
  postings.positions.resize(occurrences.size() * kMaxVarintBytes);

  // Whether an occurrence starts a new document is unpredictable, so this loop does not branch on
  // it.
  const uint32_t title = schema_.title_field().value_or(kMaxTextFields);
  const int content_column = columns_.title_content_flag();
  uint32_t* const documents = postings.documents.data();
  uint32_t* const starts = postings.position_starts.data();
  uint32_t* const counts = postings.counts.data();
  char* const positions = postings.positions.data();
  char* output = positions;
  size_t count = 0;
  Occurrence last{.doc_id = occurrences.front().doc_id ^ 1U};
  for (const Occurrence next : occurrences) {
    const auto new_document = static_cast<uint32_t>(next.doc_id != last.doc_id);
    const uint32_t new_field = new_document | static_cast<uint32_t>(next.field != last.field);
    count += new_document;
    documents[count - 1] = next.doc_id;
    uint32_t* const row = counts + (count - 1) * width;
    ++row[next.field];
    row[content_column] |= static_cast<uint32_t>(next.field == title) & (next.stop_word ^ 1U);
    WriteVarint(output, next.position - (last.position & (new_field - 1)));
    starts[count] = output - positions;
    last = next;
  }
  postings.documents.resize(count);
  postings.position_starts.resize(count);
  postings.counts.resize(count * width);
  postings.positions.resize(output - positions);
}

absl::Status SegmentBuilder::WriteCommonGrams(SegmentWriter& writer,
                                              absl::FunctionRef<absl::Status()> checkpoint) const {
  CommonGramCollector grams(schema_.language(), vocabulary_);
  const uint32_t* word = words_.data();
  for (const Run& run : runs_) {
    grams.Add(run.doc_id, {word, run.token_count});
    word += run.token_count;
  }
  Postings postings;
  return grams.ForEach([&](std::string_view name, std::span<const uint32_t> documents) {
    RETURN_IF_ERROR(checkpoint());
    postings.documents.assign(documents.begin(), documents.end());
    postings.counts.resize(documents.size() * columns_.posting_column_count());
    postings.position_starts.resize(documents.size());
    return writer.AddTerm(name, postings);
  });
}

absl::StatusOr<std::shared_ptr<const Segment>> SegmentBuilder::Build(
    SegmentWriterOptions target, absl::FunctionRef<absl::Status()> checkpoint) && {
  SegmentWriter writer(schema_, std::move(target));
  for (size_t i = 0; i < ids_.size(); ++i) {
    writer.AddDocument(ids_[i].first, ids_[i].second,
                       &lengths_[i * columns_.length_column_count()]);
  }
  RETURN_IF_ERROR(WriteCommonGrams(writer, checkpoint));

  // A counting sort by term, which keeps each term's occurrences in the order of the text.
  const std::vector<uint32_t> terms = SortIndexesByBytes(
      vocabulary_.size(), [this](uint32_t term) { return vocabulary_.term(term); });
  const std::span<const Token> tokens = vocabulary_.word_tokens();
  const FormIndex forms(vocabulary_);
  std::vector<uint32_t> next(terms.size());
  for (const uint32_t word : words_) ++next[tokens[word].term()];
  for (const auto& [term, occurrence] : bigrams_) ++next[term];
  uint32_t total = 0;
  for (const uint32_t term : terms) total += std::exchange(next[term], total);
  thread_local std::vector<Occurrence> reusable_occurrences;
  if (reusable_occurrences.size() < total) {
    reusable_occurrences = std::vector<Occurrence>();
    reusable_occurrences.resize(total + total / 8);
  }
  Occurrence* const occurrences = reusable_occurrences.data();
  const uint32_t* word = words_.data();
  for (const Run& run : runs_) {
    for (uint32_t i = 0; i < run.token_count; ++i, ++word) {
      const Token token = tokens[*word];
      occurrences[next[token.term()]++] = {run.doc_id, run.first_position + i, run.field,
                                           token.stop_word(), forms.form[*word]};
    }
  }
  for (const auto& [term, occurrence] : bigrams_) occurrences[next[term]++] = occurrence;

  Postings postings;
  uint32_t first = 0;
  for (const uint32_t term : terms) {
    if (next[term] == first) continue;
    RETURN_IF_ERROR(checkpoint());
    const std::span term_occurrences(&occurrences[first], next[term] - first);
    BuildPostings(term_occurrences, postings);
    BuildSurfaceForms(term_occurrences,
                      std::span(forms.words)
                          .subspan(forms.starts[term], forms.starts[term + 1] - forms.starts[term]),
                      postings.forms);
    RETURN_IF_ERROR(writer.AddTerm(vocabulary_.term(term), postings));
    first = next[term];
  }
  for (ColumnBuilder& column : attributes_) RETURN_IF_ERROR(writer.AddColumn(std::move(column)));
  return writer.Finish();
}

}  // namespace fieldstone::shard
