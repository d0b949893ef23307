#include "shard/query/derived_impacts.h"

#include <algorithm>
#include <span>
#include <vector>

#include "common/scoring/similarity.h"

namespace fieldstone::shard {
namespace {

// A shorter list takes no longer to compute than to look up.
constexpr uint32_t kMinCachedPostings = 16;

DerivedCache::Handle ComputeImpactList(const Segment& segment, const TermRecord& record,
                                       const Profile& profile, int field, PageLease& lease) {
  Impacts impacts;
  const std::span documents = record.list.DecodeDocuments(impacts.documents);
  const Similarity similarity(profile, segment.impact_totals());
  constexpr size_t kPostingsPerStep = 1 << 14;
  constexpr uint64_t kUnitsPerPosting = 4;
  impacts.bytes.resize(documents.size());
  std::vector<uint8_t> step_impacts;
  size_t kept_count = 0;
  for (size_t first = 0; first < documents.size(); first += kPostingsPerStep) {
    const std::span step =
        documents.subspan(first, std::min(kPostingsPerStep, documents.size() - first));
    if (!lease.meter().Charge(kUnitsPerPosting * step.size())) break;
    ComputeImpacts(similarity, {step, record.layout, record.counts_at(first)},
                   MakeLengthTable(segment, lease), field, /*unscored_impact=*/0, step_impacts);
    for (size_t i = 0; i < step.size(); ++i) {
      const uint8_t impact = step_impacts[i];
      impacts.documents[kept_count] = step[i];
      impacts.bytes[kept_count] = impact;
      kept_count += impact > 0 ? 1 : 0;
    }
  }
  impacts.documents.resize(kept_count);
  impacts.bytes.resize(kept_count);
  auto entry = std::make_shared<DerivedCache::Entry>();
  entry->SetList(impacts, segment.block_count());
  return entry;
}

}  // namespace

DerivedCache::Handle DeriveImpacts(const Segment& segment, const TermRecord& record,
                                   const Profile& profile, int field, DerivedCache& cache,
                                   PageLease& lease) {
  const auto derive = [&] { return ComputeImpactList(segment, record, profile, field, lease); };
  if (record.list.size() < kMinCachedPostings) return derive();
  DerivedCache::Key key(DerivedCache::Kind::kImpacts, segment);
  Append(key.bytes, record.term_page);
  Append(key.bytes, record.page_offset);
  Append(key.bytes, field);
  AppendImpactKey(profile, key.bytes);
  return cache.Get(key, lease, derive);
}

}  // namespace fieldstone::shard
