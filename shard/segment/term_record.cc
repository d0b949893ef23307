#include "shard/segment/term_record.h"

#include <numeric>
#include <utility>

#include "common/base/varint.h"
#include "shard/segment/positions.h"

namespace fieldstone::shard {

TermRecord::TermRecord(const char* bytes, RowColumns columns, uint32_t block_count) {
  bytes += 1 + ReadTerm(bytes).size();
  const uint32_t postings = ReadVarint(bytes);
  const uint32_t title_postings = ReadVarint(bytes);
  positions_offset = ReadVarint(bytes);
  layout = PackedRows({bytes, static_cast<size_t>(columns.posting_column_count())});
  list = ImpactList(bytes + columns.posting_column_count(), postings, block_count);
  title_list = ImpactList(list.end(), title_postings, block_count);
  rows = title_list.end();
}

FIELDSTONE_POPCNT_CLONES bool TermRecord::AppendTo(Postings& postings,
                                                   std::string_view positions_page,
                                                   RowColumns columns,
                                                   std::span<const uint32_t> doc_id_map) const {
  size_t kept = postings.documents.size();
  postings.documents.resize(kept + list.size());
  postings.position_starts.resize(kept + list.size());
  postings.counts.resize((kept + list.size()) * columns.posting_column_count());

  // Positions are copied in runs, which only a dropped document ends.
  const char* run = positions_page.data() + positions_offset + GetSkipTableBytes(list.size());
  if (run > positions_page.end()) return false;
  bool in_bounds = true;
  const char* input = run;
  // The number of varints between `input` and the next posting's positions. Skipping many at once
  // is much faster.
  uint64_t pending_varints = 0;
  const auto skip_pending = [&] {
    in_bounds &= SkipVarints(input, positions_page.end(), std::exchange(pending_varints, 0));
  };
  thread_local std::vector<uint32_t> scratch;
  uint32_t posting = 0;
  for (const uint32_t doc_id : list.DecodeDocuments(scratch)) {
    uint32_t* const counts = &postings.counts[kept * columns.posting_column_count()];
    layout.Unpack(counts_at(posting++), counts);
    const bool dropped = doc_id_map[doc_id] == kNoPosting;
    if (dropped || kept % kPostingsPerSkip == 0) skip_pending();
    pending_varints += std::accumulate(counts, counts + columns.field_count, uint64_t{0});
    if (dropped) {
      postings.positions.append(run, input - run);
      skip_pending();
      run = input;
    } else {
      postings.documents[kept] = doc_id_map[doc_id];
      postings.position_starts[kept++] = postings.positions.size() + (input - run);
    }
  }
  skip_pending();
  postings.positions.append(run, input - run);
  postings.documents.resize(kept);
  postings.position_starts.resize(kept);
  postings.counts.resize(kept * columns.posting_column_count());
  return in_bounds;
}

}  // namespace fieldstone::shard
