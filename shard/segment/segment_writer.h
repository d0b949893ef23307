#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/schema/schema.h"
#include "shard/segment/column.h"
#include "shard/segment/page_cache.h"
#include "shard/segment/postings.h"
#include "shard/segment/record_encoder.h"
#include "shard/segment/segment.h"
#include "shard/segment/word_list.h"

namespace fieldstone::shard {

// The destination of a new segment, and the inputs of its impacts.
struct SegmentWriterOptions {
  PageCache& cache;
  // If null, the segment exists only in memory.
  std::unique_ptr<PageFileWriter> file;
  // Whether a stored segment's pages are also inserted into the cache, while it has free space.
  bool preload = false;
  // The totals of the shard's live documents outside this segment. Together with the segment's own,
  // they give the average lengths for its impacts.
  Totals other_totals;
  // The profile that the impacts are computed with.
  Profile profile;
};

// Encodes a segment page by page. Add all documents, then all terms, then a column for each
// attribute. Not thread-safe.
class SegmentWriter {
 public:
  SegmentWriter(const Schema& schema, SegmentWriterOptions options);

  // Call it in ascending order of `sequence`, at most kMaxSegmentDocuments times. `lengths` has
  // RowColumns::length_column_count() elements, of which the id rank is ignored.
  void AddDocument(uint64_t sequence, std::string_view id, const uint32_t* lengths);

  // Call it in byte order of `term`, which has 1 to 255 bytes. `postings` must not be empty.
  absl::Status AddTerm(std::string_view term, const Postings& postings);

  absl::Status AddColumn(ColumnBuilder column);

  // Returns null if no document was added.
  absl::StatusOr<std::shared_ptr<const Segment>> Finish();

 private:
  absl::Status AddPage(std::string_view page);
  std::string_view GetId(uint32_t doc_id) const;
  absl::Status WriteIds();
  void RankIds();
  absl::Status FinishDocuments();
  absl::Status FlushTerms();
  absl::Status WriteDictionary();
  absl::Status FinishTerms();

  const Schema& schema_;
  const RowColumns columns_;
  SegmentWriterOptions options_;
  storage::v1::SegmentInfo info_;
  std::vector<Page> resident_pages_;
  std::optional<PagePacker> packer_;
  PageCache::Reservation reservation_;

  Totals totals_;
  std::vector<uint32_t> lengths_;
  std::vector<uint64_t> sequences_;
  std::string ids_;
  std::vector<uint32_t> id_starts_ = {0};

  // Set once the documents are finished.
  std::unique_ptr<RecordEncoder> encoder_;
  PackedRows length_layout_;
  std::string length_rows_;
  std::string terms_;
  std::string positions_;
  std::vector<std::pair<uint64_t, DictionarySlot>> slots_by_hash_;
  std::string count_rows_;
  WordTable words_;
};

}  // namespace fieldstone::shard
