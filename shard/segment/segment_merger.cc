#include "shard/segment/segment_merger.h"

#include <numeric>
#include <utility>
#include <vector>

#include "common/base/status_macros.h"
#include "shard/segment/merged_term_iterator.h"

namespace fieldstone::shard {
namespace {

// Copies the live documents of `input`, with doc ids from `next`. Returns each document's new doc
// id, or kNoPosting.
absl::StatusOr<std::vector<uint32_t>> CopyDocuments(const LiveSegment& input, uint32_t& next,
                                                    SegmentWriter& writer,
                                                    absl::FunctionRef<absl::Status()> checkpoint) {
  const Segment& segment = *input.segment;
  std::vector<uint32_t> doc_id_map(segment.doc_count(), kNoPosting);
  Row lengths{};
  for (uint32_t doc_id = 0; doc_id < segment.doc_count(); ++doc_id) {
    if (doc_id % kFanOut == 0) RETURN_IF_ERROR(checkpoint());
    if (!input.IsLive(doc_id)) continue;
    PageLease lease(segment.pages().cache());
    segment.ReadLengths(doc_id, lease, lengths);
    const uint64_t sequence = segment.GetSequence(doc_id, lease);
    const std::string_view id = segment.GetId(doc_id, lease);
    RETURN_IF_ERROR(lease.status());
    writer.AddDocument(sequence, id, lengths.data());
    doc_id_map[doc_id] = next++;
  }
  return doc_id_map;
}

absl::Status CopyColumns(const Schema& schema, std::span<const LiveSegment> inputs,
                         std::span<const std::vector<uint32_t>> doc_id_map, SegmentWriter& writer) {
  for (int attribute = 0; attribute < std::ssize(schema.attributes()); ++attribute) {
    ColumnBuilder column;
    for (size_t i = 0; i < inputs.size(); ++i)
      RETURN_IF_ERROR(column.AddFrom(*inputs[i].segment, attribute, doc_id_map[i]));
    RETURN_IF_ERROR(writer.AddColumn(std::move(column)));
  }
  return absl::OkStatus();
}

// Replaces `posting_indexes` with the index of each posting of `list` in the merged list, or
// kNoPosting. The first live posting gets `next`.
void MapPostingIndexes(const ImpactList& list, bool all_kept, std::span<const uint32_t> doc_id_map,
                       uint32_t next, std::vector<uint32_t>& posting_indexes) {
  posting_indexes.resize(list.size());
  if (all_kept) return std::iota(posting_indexes.begin(), posting_indexes.end(), next);
  auto posting_index = posting_indexes.begin();
  list.ForEach([&](uint32_t doc_id, uint8_t /*impact*/) {
    *posting_index++ = doc_id_map[doc_id] == kNoPosting ? kNoPosting : next++;
  });
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Segment>> MergeSegments(
    const Schema& schema, std::span<const LiveSegment> inputs, SegmentWriterOptions target,
    absl::FunctionRef<absl::Status()> checkpoint) {
  SegmentWriter writer(schema, std::move(target));
  std::vector<std::vector<uint32_t>> doc_id_map(inputs.size());
  std::vector<SurfaceFormReader> forms(inputs.size());
  uint32_t doc_count = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    ASSIGN_OR_RETURN(doc_id_map[i], CopyDocuments(inputs[i], doc_count, writer, checkpoint));
    RETURN_IF_ERROR(forms[i].Open(*inputs[i].segment));
  }

  const RowColumns columns{schema.field_count()};
  Postings postings;
  std::vector<uint32_t> posting_indexes;
  MergedTermIterator terms(inputs, /*with_positions=*/true);
  while (true) {
    RETURN_IF_ERROR(checkpoint());
    ASSIGN_OR_RETURN(const bool more, terms.Next());
    if (!more) break;
    postings.Clear();
    for (const MergedTermIterator::Cursor* cursor : terms.matching_cursors()) {
      const size_t first = postings.documents.size();
      if (!cursor->record.AppendTo(postings, cursor->positions.bytes(), columns,
                                   doc_id_map[cursor->segment])) {
        return inputs[cursor->segment].segment->MakePositionsOverrunError(cursor->record);
      }
      const ImpactList& list = cursor->record.list;
      MapPostingIndexes(list, postings.documents.size() - first == list.size(),
                        doc_id_map[cursor->segment], first, posting_indexes);
      forms[cursor->segment].AddTo(postings.forms, terms.term(), posting_indexes);
    }
    if (!postings.documents.empty()) RETURN_IF_ERROR(writer.AddTerm(terms.term(), postings));
  }
  forms.clear();
  RETURN_IF_ERROR(CopyColumns(schema, inputs, doc_id_map, writer));
  return writer.Finish();
}

}  // namespace fieldstone::shard
