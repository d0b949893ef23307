#include "shard/query/filter.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "shard/segment/column.h"
#include "shard/segment/deleted_docs.h"

namespace fieldstone::shard {
namespace {

DerivedCache::Handle ScanColumn(const Segment& segment, const v1::Condition& condition,
                                PageLease& lease) {
  const Column column(segment, static_cast<int>(condition.attribute()), lease);
  std::vector<uint8_t> passes(column.value_count() + 1);
  for (const v1::ValueRange& range : condition.ranges()) {
    const uint32_t first = column.LowerBound(range.first());
    const uint32_t end =
        range.has_end() ? column.LowerBound(range.end()) : column.value_count() + 1;
    const uint32_t count = std::max(first, end) - first;
    constexpr uint64_t kUnitsPerRange = 256;
    if (!lease.meter().Charge(kUnitsPerRange + count / 32)) break;
    std::fill_n(passes.begin() + first, count, 1);
  }
  auto entry = std::make_shared<DerivedCache::Entry>();
  entry->bytes.resize(size_t{segment.block_count()} * kFanOut * sizeof(uint64_t));
  for (uint32_t first = 0; first < segment.doc_count() && lease.meter().Charge(kFanOut);
       first += kFanOut) {
    uint64_t bits = 0;
    for (uint32_t i = 0; i < std::min(kFanOut, segment.doc_count() - first); ++i) {
      column.ForEachOrdinal(first + i,
                            [&](uint32_t ordinal) { bits |= uint64_t{passes[ordinal]} << i; });
    }
    Store(&entry->bytes[first / 8], bits);
  }
  return entry;
}

DocumentSet EvaluateCondition(const Segment& segment, const v1::Condition& condition,
                              DerivedCache& cache, PageLease& lease) {
  if (condition.kind() == v1::Condition::KIND_IN_RANGES) {
    DerivedCache::Key key(DerivedCache::Kind::kFilter, segment);
    condition.AppendToString(&key.bytes);
    const DerivedCache::Handle bitmap =
        cache.Get(key, lease, [&] { return ScanColumn(segment, condition, lease); });
    DocumentSet passing(segment);
    std::memcpy(passing.ranges().data(), bitmap->bytes.data(), bitmap->bytes.size());
    return passing;
  }
  const bool is_disjunction = condition.kind() == v1::Condition::KIND_ANY_OF;
  DocumentSet result = is_disjunction ? DocumentSet(segment) : DocumentSet::All(segment);
  for (const v1::Condition& part : condition.parts()) {
    if (!lease.meter().Charge(result.ranges().size())) break;
    const DocumentSet passing = EvaluateCondition(segment, part, cache, lease);
    if (is_disjunction) {
      result.Add(passing.ranges().data());
    } else if (condition.kind() == v1::Condition::KIND_NONE_OF) {
      result.Remove(passing.ranges().data());
    } else {
      result.IntersectWith(passing.ranges().data());
    }
  }
  return result;
}

}  // namespace

DocumentSet EvaluateFilter(const Segment& segment, const DeletedDocs* deletions,
                           const v1::Condition& condition, DerivedCache& cache, PageLease& lease) {
  DocumentSet selected = EvaluateCondition(segment, condition, cache, lease);
  if (deletions != nullptr) selected.Remove(deletions->by_range().data());
  return selected;
}

}  // namespace fieldstone::shard
