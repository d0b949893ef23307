#include "shard/segment/impact_list.h"

#include <array>

namespace fieldstone::shard {
namespace {

// Appends a RangeIndex of `count` postings. `documents` points to unaligned 32-bit doc ids.
void AppendRangeIndex(const char* documents, const uint8_t* impacts, uint32_t count,
                      uint32_t block_count, std::string& out) {
  const auto doc_id = [documents](size_t i) { return Load<uint32_t>(documents + 4 * i); };
  const size_t fixed_bytes = block_count * (1 + sizeof(RangeIndex::Block)) + size_t{2} * count;
  const size_t max_table_bytes =
      size_t{3} * std::min(count, block_count * kFanOut) + size_t{2} * std::min(count, block_count);
  char* const block_impacts = AppendZeros(out, fixed_bytes + max_table_bytes);
  char* const tables = block_impacts + fixed_bytes;
  char* leaf = tables - size_t{2} * count;
  char* table = tables;

  for (uint32_t next = 0; next < count;) {
    const uint32_t block_index = doc_id(next) / kBlockDocuments;
    RangeIndex::Block block{0, static_cast<uint32_t>(table - tables), next};
    std::array<uint16_t, kFanOut> ends;
    uint32_t ranges = 0;
    uint8_t block_impact = 0;
    do {
      const uint32_t first = next;
      const uint32_t range = doc_id(first) / kFanOut;
      uint64_t bitmap = 0;
      uint8_t range_impact = 0;
      do {
        leaf[next - first] = static_cast<char>(doc_id(next) % kFanOut);
        bitmap |= uint64_t{1} << doc_id(next) % kFanOut;
        range_impact = std::max(range_impact, impacts[next]);
      } while (++next < count && doc_id(next) / kFanOut == range);
      const uint32_t postings = next - first;
      if (postings == 1) {
        leaf[1] = static_cast<char>(range_impact);
      } else {
        std::memcpy(leaf + postings, impacts + first, postings);
      }
      if (postings >= RangeIndex::Leaf::kMinBitmapPostings) {
        std::memset(leaf, 0, postings);
        Store(leaf, bitmap);
      }
      leaf += size_t{2} * postings;
      block.ranges |= uint64_t{1} << range % kFanOut;
      block_impact = std::max(block_impact, range_impact);
      *table++ = static_cast<char>(range_impact);
      ends[ranges++] = static_cast<uint16_t>(next - block.first_posting);
    } while (next < count && doc_id(next) / kBlockDocuments == block_index);

    table += sizeof(uint16_t);  // No posting comes before the first range.
    if (ranges == 1) {
      Store(table, ends[0]);
    } else {
      std::memcpy(table, ends.data(), ranges * sizeof(uint16_t));
    }
    table += ranges * sizeof(uint16_t);
    block_impacts[block_index] = static_cast<char>(block_impact);
    Store(block_impacts + block_count + block_index * sizeof(block), block);
  }
  out.resize(table - out.data());
}

RangeIndex BuildIndex(const char* documents, const uint8_t* impacts, uint32_t count,
                      uint32_t block_count, std::string& scratch) {
  scratch.clear();
  AppendRangeIndex(documents, impacts, count, block_count, scratch);
  AppendZeros(scratch, kReadPadding);
  return RangeIndex::At(scratch.data(), block_count, count);
}

void AppendTopImpacts(std::span<const uint8_t> impacts, uint32_t ranks, std::string& out) {
  if (ranks == 0) return;
  std::array<uint32_t, kMaxImpact + 1> histogram{};
  for (const uint8_t impact : impacts) ++histogram[impact];
  uint32_t cumulative_count = 0;
  int impact = kMaxImpact + 1;
  for (uint32_t rank = 10; ranks > 0; rank *= 10, --ranks) {
    while (cumulative_count < rank) cumulative_count += histogram[--impact];
    out.push_back(static_cast<char>(impact));
  }
}

}  // namespace

void ImpactList::Encode(std::span<const uint32_t> documents, std::span<const uint8_t> impacts,
                        uint32_t block_count, std::string& out) {
  if (documents.empty()) return;
  AppendTopImpacts(impacts, CountStoredRanks(impacts.size()), out);
  const auto* document_bytes = reinterpret_cast<const char*>(documents.data());
  if (!IsLong(documents.size(), block_count)) {
    out.append(document_bytes, documents.size_bytes());
    out.append(reinterpret_cast<const char*>(impacts.data()), impacts.size());
    return;
  }
  const size_t start = out.size();
  AppendZeros(out, sizeof(uint32_t));
  AppendRangeIndex(document_bytes, impacts.data(), documents.size(), block_count, out);
  Store(out.data() + start, static_cast<uint32_t>(out.size() - start));
}

RangeIndex ImpactList::GetOrBuildIndex(std::string& scratch) const {
  if (indexed()) return index();
  const auto* impacts = reinterpret_cast<const uint8_t*>(body_ + size_t{4} * count_);
  return BuildIndex(body_, impacts, count_, block_count_, scratch);
}

FIELDSTONE_POPCNT_CLONES std::span<const uint32_t> ImpactList::DecodeDocuments(
    std::vector<uint32_t>& scratch) const {
  constexpr uint32_t kMaxOffsets = RangeIndex::Leaf::kMinBitmapPostings;
  if (scratch.size() < count_ + kMaxOffsets) scratch.resize(count_ + kMaxOffsets);
  uint32_t* const documents = scratch.data();
  if (!indexed()) {
    std::copy_n(body_, size_t{4} * count_, reinterpret_cast<char*>(documents));
    return {documents, count_};
  }
  ForEachLeaf([](uint32_t /*block*/) { return ~uint64_t{0}; },
              [documents](uint32_t range, const RangeIndex::Leaf& leaf) {
                uint32_t* next = documents + leaf.first_posting;
                const auto word = Load<uint64_t>(leaf.bytes);
                if (leaf.count >= kMaxOffsets) {
                  for (uint64_t bits = word; bits != 0; bits &= bits - 1)
                    *next++ = range * kFanOut + std::countr_zero(bits);
                  return;
                }
                // A loop up to the count would be mispredicted. The next leaf overwrites the
                // excess.
                const auto offsets = std::bit_cast<std::array<uint8_t, kMaxOffsets>>(word);
                for (uint32_t i = 0; i < kMaxOffsets; ++i)
                  next[i] = range * kFanOut + offsets[i] % kFanOut;
              });
  return {documents, count_};
}

FIELDSTONE_POPCNT_CLONES void ImpactList::Filter(Impacts& candidates) const {
  size_t kept = 0;
  const auto keep_if = [&](size_t i, bool is_match) {
    candidates.documents[kept] = candidates.documents[i];
    candidates.bytes[kept] = candidates.bytes[i];
    kept += is_match ? 1 : 0;
  };
  if (indexed()) {
    const RangeIndex range_index = index();
    for (size_t i = 0; i < candidates.documents.size(); ++i) {
      const uint32_t range = candidates.documents[i] / kFanOut;
      if (((range_index.block(range / kFanOut).ranges >> range % kFanOut) & 1) == 0) continue;
      keep_if(i,
              ((range_index.leaf(range).Bitmap() >> candidates.documents[i] % kFanOut) & 1) != 0);
    }
  } else {
    for (size_t i = 0, list_index = 0; i < candidates.documents.size() && list_index < count_;) {
      const uint32_t candidate_doc_id = candidates.documents[i];
      const uint32_t list_doc_id = ReadShortDocId(list_index);
      keep_if(i, candidate_doc_id == list_doc_id);
      i += candidate_doc_id <= list_doc_id ? 1 : 0;
      list_index += list_doc_id <= candidate_doc_id ? 1 : 0;
    }
  }
  candidates.documents.resize(kept);
  candidates.bytes.resize(kept);
}

RangeIndex BuildRangeIndex(const Impacts& impacts, uint32_t block_count, std::string& scratch) {
  return BuildIndex(reinterpret_cast<const char*>(impacts.documents.data()), impacts.bytes.data(),
                    impacts.documents.size(), block_count, scratch);
}

}  // namespace fieldstone::shard
