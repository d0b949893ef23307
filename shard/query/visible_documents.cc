#include "shard/query/visible_documents.h"

#include "fieldstone/shard/v1/plan.pb.h"
#include "shard/query/filter.h"

namespace fieldstone::shard {

const DocumentSet& VisibleDocuments::GetSet(uint32_t segment) {
  std::optional<DocumentSet>& documents = by_segment_[segment];
  if (!documents) {
    const LiveSegment& live = snapshot_.segments()[segment];
    documents = EvaluateFilter(*live.segment, live.deletions.get(), state_.plan.options->filter(),
                               state_.derived_cache, state_.lease);
  }
  return *documents;
}

bool VisibleDocuments::Contains(uint32_t segment, uint32_t document) {
  return state_.plan.options->has_filter() ? GetSet(segment).Contains(document)
                                           : snapshot_.segments()[segment].IsLive(document);
}

bool VisibleDocuments::ContainsAny(uint32_t segment, const ImpactList& list) {
  return !list.empty() && state_.ChargeWork(list.size() / 8) && GetSet(segment).Intersects(list);
}

}  // namespace fieldstone::shard
