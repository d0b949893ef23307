#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "common/scoring/profile.h"
#include "common/scoring/statistics.h"
#include "fieldstone/storage/v1/storage.pb.h"
#include "shard/segment/packed_rows.h"
#include "shard/segment/page_cache.h"
#include "shard/segment/page_validator.h"
#include "shard/segment/postings.h"
#include "shard/segment/segment_layout.h"
#include "shard/segment/term_record.h"

namespace fieldstone::shard {

// An inverted index of consecutively written documents, with doc ids from 0 in order of sequence
// number. Immutable and thread-safe.
//
// Views and pointers are valid as long as the lease that they were read under. If a page cannot be
// read, a method returns an empty result and records the error in the lease, so check the lease
// before using any result.
class Segment : public std::enable_shared_from_this<Segment> {
 public:
  // Opens a stored segment. Returns DATA_LOSS if `info` is invalid. Pages are validated when they
  // are first read.
  static absl::StatusOr<std::shared_ptr<const Segment>> Open(const storage::v1::SegmentInfo& info,
                                                             const Profile& impact_profile,
                                                             PageCache& cache,
                                                             std::unique_ptr<PageFile> file);

  // See PageTable for `file` and for `pages`, which is padded with empty pages. `info` is trusted,
  // and so are the pages unless `validate`.
  Segment(storage::v1::SegmentInfo info, const Profile& impact_profile, PageCache& cache,
          std::vector<Page> pages, std::unique_ptr<PageFile> file, bool validate = false);

  const storage::v1::SegmentInfo& info() const { return info_; }
  // Unique among the Segment objects of a process.
  uint64_t serial() const { return serial_; }
  bool is_stored() const { return pages_.file() != nullptr; }
  // Schedules the stored copy, if any, for removal when this object is destroyed.
  void DiscardFile() const {
    if (is_stored()) pages_.file()->Discard();
  }

  uint32_t doc_count() const { return totals_.documents; }
  uint32_t block_count() const { return block_count_; }
  RowColumns columns() const { return columns_; }
  const Totals& totals() const { return totals_; }
  // The statistics and the profile that the stored impacts were computed with.
  const Totals& impact_totals() const { return impact_totals_; }
  const Profile& impact_profile() const { return impact_profile_; }

  const SegmentLayout& layout() const { return layout_; }
  const PageTable& pages() const { return pages_; }

  // A term dictionary lookup takes two dependent cache misses. Callers with several terms overlap
  // them by calling each of these for all terms in turn. `hash` is the term's StableHash().
  void PrefetchSlot(uint64_t hash, PageLease& lease) const;
  void PrefetchRecord(uint64_t hash, PageLease& lease) const;
  TermRecord Find(std::string_view term, uint64_t hash, PageLease& lease) const;

  std::string_view GetPositionsPage(const TermRecord& record, PageLease& lease) const {
    return pages_.View(layout_.positions(record.term_page), lease);
  }
  const PageValidator& validator() const { return validator_; }
  // Returns the DATA_LOSS error for a record whose positions run past the end of their page.
  absl::Status MakePositionsOverrunError(const TermRecord& record) const;

  const PackedRows& length_rows() const { return length_rows_; }
  const char* GetLengthRow(uint32_t doc_id, PageLease& lease) const {
    constexpr uint32_t kPerPage = SegmentLayout::kLengthsPerPage;
    const char* const page = pages_.Get(layout_.first_lengths + doc_id / kPerPage, lease);
    return page == nullptr ? kZeros : page + doc_id % kPerPage * length_rows_.row_bytes();
  }
  void ReadLengths(uint32_t doc_id, PageLease& lease, Row& lengths) const {
    length_rows_.Unpack(GetLengthRow(doc_id, lease), lengths.data());
  }

  void PrefetchId(uint32_t doc_id, PageLease& lease) const;
  std::string_view GetId(uint32_t doc_id, PageLease& lease) const;
  uint64_t GetSequence(uint32_t doc_id, PageLease& lease) const;
  std::optional<uint32_t> FindSequence(uint64_t sequence, PageLease& lease) const;

 private:
  const char* GetDictionarySlot(uint64_t slot, PageLease& lease) const;
  // Returns a pointer to the start and end offsets of the document's id in `page`.
  const char* GetIdOffsets(const char* page, uint32_t doc_id) const;

  // Whether `slot` points to a record that is safe to read. If not, fails `lease`.
  bool ValidateSlotTarget(uint64_t slot_index, DictionarySlot slot, PageLease& lease) const;

  // Calls visit(slot_index, slot, record bytes) for each slot whose fingerprint matches `hash`,
  // until it returns true.
  template <typename Visit>
  void Probe(uint64_t hash, PageLease& lease, Visit visit) const;

  const storage::v1::SegmentInfo info_;
  const uint64_t serial_;
  const Totals totals_;
  const Totals impact_totals_;
  const Profile impact_profile_;
  const RowColumns columns_;
  const uint32_t block_count_;
  const uint64_t dictionary_slots_;
  const SegmentLayout layout_;
  const PackedRows length_rows_;
  const PageValidator validator_;
  // A bit for each dictionary slot whose record has been validated. Empty if pages are trusted.
  mutable std::vector<std::atomic<uint64_t>> valid_slots_;
  const PageTable pages_;
};

storage::v1::Totals TotalsToProto(const Totals& totals, int field_count);

// Returns the totals of one document, given its row of lengths.
Totals ComputeDocumentTotals(const uint32_t* lengths, int field_count);

}  // namespace fieldstone::shard
