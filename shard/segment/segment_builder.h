#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/schema/document.h"
#include "common/schema/schema.h"
#include "common/text/vocabulary.h"
#include "shard/segment/postings.h"
#include "shard/segment/segment_writer.h"

namespace fieldstone::shard {

// Analyzes documents and inverts them into one segment. It needs about 12 bytes per token. Those
// buffers are reused by the thread's next builder, since fresh memory costs a page fault per 4 KiB.
// Not thread-safe.
class SegmentBuilder {
 public:
  // `schema` must outlive the builder.
  explicit SegmentBuilder(const Schema& schema);
  ~SegmentBuilder();

  // Call it in ascending order of `sequence`, for fewer than two million documents.
  void Add(uint64_t sequence, std::string_view id, const ParsedDocument& document);

  // Returns null if no document was added. Calls `checkpoint` between terms, and stops with any
  // error that it returns.
  absl::StatusOr<std::shared_ptr<const Segment>> Build(
      SegmentWriterOptions target,
      absl::FunctionRef<absl::Status()> checkpoint = absl::OkStatus) &&;

 private:
  // The tokens of one value of one field. In `words_`, they follow those of the previous run.
  struct Run {
    uint32_t doc_id;
    uint32_t field;
    uint32_t token_count;
    uint32_t first_position;
  };

  struct Occurrence {
    uint64_t doc_id : 21;
    uint64_t position : 25;
    uint64_t field : 3;
    uint64_t stop_word : 1;
    // The index of the word among its term's surface forms.
    uint64_t form : 14;
  };

  // The surface forms of each term, in order of first occurrence. Those beyond kMaxForms are not
  // stored.
  struct FormIndex {
    static constexpr uint32_t kMaxForms = (1 << 14) - 1;

    explicit FormIndex(const Vocabulary& vocabulary);

    // Indexed by word id.
    std::vector<uint16_t> form;
    // The words of term t are words[starts[t]] to words[starts[t + 1] - 1].
    std::vector<uint32_t> starts;
    std::vector<uint32_t> words;
  };

  void CountTitleTerms(size_t first_word, uint32_t* lengths);
  absl::Status WriteCommonGrams(SegmentWriter& writer,
                                absl::FunctionRef<absl::Status()> checkpoint) const;
  void BuildPostings(std::span<const Occurrence> occurrences, Postings& postings) const;
  void BuildSurfaceForms(std::span<const Occurrence> occurrences, std::span<const uint32_t> words,
                         SurfaceForms& forms) const;

  const Schema& schema_;
  const RowColumns columns_;
  Vocabulary vocabulary_;
  // The word at each position.
  std::vector<uint32_t> words_;
  // The term id and occurrence of each CJK bigram.
  std::vector<std::pair<uint32_t, Occurrence>> bigrams_;
  std::vector<ColumnBuilder> attributes_;
  std::vector<Run> runs_;
  std::vector<std::pair<uint64_t, std::string>> ids_;
  std::vector<uint32_t> lengths_;
  std::vector<Token> title_;
};

}  // namespace fieldstone::shard
