#include "shard/snapshot.h"

#include <bit>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "fieldstone/v1/document.pb.h"
#include "shard/query/top_k_queue.h"
#include "shard/resources.h"
#include "shard/segment/common_grams.h"
#include "shard/segment/deleted_docs.h"
#include "shard/segment/merged_term_iterator.h"
#include "shard/storage/document_store.h"

namespace fieldstone::shard {

Snapshot::Snapshot(std::shared_ptr<const Schema> schema, Resources& resources, uint64_t generation,
                   std::vector<LiveSegment> segments,
                   std::shared_ptr<const DocumentSnapshot> documents, History history)
    : schema_(std::move(schema)),
      resources_(resources),
      generation_(generation),
      segments_(std::move(segments)),
      documents_(std::move(documents)),
      totals_(ComputeLiveTotals(segments_)),
      history_(std::move(history)) {}

absl::StatusOr<fieldstone::v1::Document> Snapshot::Fetch(uint64_t address) const {
  const auto [segment_index, document] = std::bit_cast<DocAddress>(address);
  if (segment_index >= segments_.size() ||
      document >= segments_[segment_index].segment->doc_count()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the snapshot has no document ", document, " in segment ", segment_index));
  }
  PageLease lease(resources_.page_cache());
  const uint64_t sequence = segments_[segment_index].segment->GetSequence(document, lease);
  RETURN_IF_ERROR(lease.status());
  return documents_->Read(sequence);
}

absl::Status Snapshot::ForEachTerm(
    const std::function<bool(std::string_view, uint64_t)>& visit) const {
  MergedTermIterator scan(segments_, /*with_positions=*/false);
  while (true) {
    ASSIGN_OR_RETURN(const bool more, scan.Next());
    if (!more) return absl::OkStatus();
    if (IsCommonGram(scan.term())) continue;
    uint64_t df = 0;
    for (const MergedTermIterator::Cursor* holder : scan.matching_cursors()) {
      const DeletedDocs* const deletions = segments_[holder->segment].deletions.get();
      df += holder->record.list.size();
      if (deletions != nullptr) df -= deletions->CountDeleted(holder->record.list);
    }
    if (df > 0 && !visit(scan.term(), df)) return absl::OkStatus();
  }
}

}  // namespace fieldstone::shard
