#include "shard/segment/segment.h"

#include <algorithm>
#include <atomic>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"

namespace fieldstone::shard {
namespace {

constexpr uint32_t kIdsPerPage = SegmentLayout::kIdsPerPage;

std::atomic<uint64_t> last_serial = 0;

Totals TotalsFromProto(const storage::v1::Totals& proto) {
  Totals totals{.documents = proto.documents()};
  std::ranges::copy(proto.field_length(), totals.field_length.begin());
  std::ranges::copy(proto.field_documents(), totals.field_documents.begin());
  return totals;
}

std::vector<Page> ResizePages(std::vector<Page> pages, size_t size) {
  pages.resize(size);
  return pages;
}

}  // namespace

storage::v1::Totals TotalsToProto(const Totals& totals, int field_count) {
  storage::v1::Totals proto;
  proto.set_documents(totals.documents);
  for (int field = 0; field < field_count; ++field) {
    proto.add_field_length(totals.field_length[field]);
    proto.add_field_documents(totals.field_documents[field]);
  }
  return proto;
}

Totals ComputeDocumentTotals(const uint32_t* lengths, int field_count) {
  Totals totals{.documents = 1};
  for (int field = 0; field < field_count; ++field) {
    totals.field_length[field] = lengths[field];
    totals.field_documents[field] = lengths[field] > 0 ? 1 : 0;
  }
  return totals;
}

absl::StatusOr<std::shared_ptr<const Segment>> Segment::Open(const storage::v1::SegmentInfo& info,
                                                             const Profile& impact_profile,
                                                             PageCache& cache,
                                                             std::unique_ptr<PageFile> file) {
  RETURN_IF_ERROR(ValidateSegmentInfo(info, impact_profile.field_count));
  return std::make_shared<const Segment>(info, impact_profile, cache, std::vector<Page>(),
                                         std::move(file), /*validate=*/true);
}

Segment::Segment(storage::v1::SegmentInfo info, const Profile& impact_profile, PageCache& cache,
                 std::vector<Page> pages, std::unique_ptr<PageFile> file, bool validate)
    : info_(std::move(info)),
      serial_(++last_serial),
      totals_(TotalsFromProto(info_.totals())),
      impact_totals_(TotalsFromProto(info_.impact_totals())),
      impact_profile_(impact_profile),
      columns_{info_.totals().field_length_size()},
      block_count_(CeilDiv(totals_.documents, kBlockDocuments)),
      dictionary_slots_(info_.dictionary_slots()),
      layout_(info_),
      length_rows_(info_.length_widths()),
      validator_(info_),
      valid_slots_(validate ? CeilDiv(dictionary_slots_, 64) : 0),
      pages_(cache, ResizePages(std::move(pages), layout_.pages), std::move(file),
             validate ? &validator_ : nullptr, totals_.documents) {}

const char* Segment::GetDictionarySlot(uint64_t slot, PageLease& lease) const {
  constexpr uint32_t kPerPage = SegmentLayout::kSlotsPerPage;
  const char* const page = pages_.Get(layout_.first_dictionary + slot / kPerPage, lease);
  return page == nullptr ? kZeros : page + slot % kPerPage * sizeof(DictionarySlot);
}

template <typename Visit>
void Segment::Probe(uint64_t hash, PageLease& lease, Visit visit) const {
  // The loop is bounded, since a corrupt table may have no empty slot.
  for (uint64_t slot_index = DictionarySlot::GetHomeSlot(hash, dictionary_slots_),
                remaining = dictionary_slots_;
       remaining > 0;
       slot_index = slot_index + 1 == dictionary_slots_ ? 0 : slot_index + 1, --remaining) {
    const auto slot = Load<DictionarySlot>(GetDictionarySlot(slot_index, lease));
    if (slot.fingerprint == DictionarySlot::Fingerprint(hash)) {
      const char* const page = pages_.Get(layout_.terms(slot.term_page), lease);
      if (page == nullptr || visit(slot_index, slot, page + slot.page_offset)) return;
    } else if (slot.fingerprint == 0) {
      return;
    }
  }
}

void Segment::PrefetchSlot(uint64_t hash, PageLease& lease) const {
  const uint64_t slot_index = DictionarySlot::GetHomeSlot(hash, dictionary_slots_);
  __builtin_prefetch(GetDictionarySlot(slot_index, lease));
  if (!valid_slots_.empty()) __builtin_prefetch(&valid_slots_[slot_index / 64]);
}

void Segment::PrefetchRecord(uint64_t hash, PageLease& lease) const {
  Probe(hash, lease,
        [](uint64_t /*slot_index*/, const DictionarySlot& /*slot*/, const char* record) {
          for (int line = 0; line < 4; ++line) __builtin_prefetch(record + size_t{64} * line);
          return true;
        });
}

bool Segment::ValidateSlotTarget(uint64_t slot_index, DictionarySlot slot, PageLease& lease) const {
  if (valid_slots_.empty()) return true;
  std::atomic<uint64_t>& word = valid_slots_[slot_index / 64];
  const uint64_t bit = uint64_t{1} << slot_index % 64;
  if ((word.load(std::memory_order_relaxed) & bit) != 0) return true;
  const uint32_t number = layout_.terms(slot.term_page);
  const std::string_view page = pages_.View(number, lease);
  lease.Fail(validator_.ValidateRecord(number, page, slot.page_offset));
  if (!lease.status().ok()) return false;
  word.fetch_or(bit, std::memory_order_relaxed);
  return true;
}

absl::Status Segment::MakePositionsOverrunError(const TermRecord& record) const {
  return absl::DataLossError(absl::StrCat(
      validator_.FormatPageName(layout_.positions(record.term_page)),
      " is damaged: the positions from offset ", record.positions_offset, " run past its end"));
}

TermRecord Segment::Find(std::string_view term, uint64_t hash, PageLease& lease) const {
  TermRecord found;
  Probe(hash, lease, [&](uint64_t slot_index, const DictionarySlot& slot, const char* record) {
    if (!ValidateSlotTarget(slot_index, slot, lease)) return true;
    if (TermRecord::ReadTerm(record) != term) return false;
    found = TermRecord(record, columns_, block_count_);
    found.term_page = slot.term_page;
    found.page_offset = slot.page_offset;
    return true;
  });
  return found;
}

const char* Segment::GetIdOffsets(const char* page, uint32_t doc_id) const {
  const uint32_t index_in_page = doc_id % kIdsPerPage;
  const uint32_t page_doc_count = std::min(kIdsPerPage, doc_count() - (doc_id - index_in_page));
  return page + page_doc_count * sizeof(uint64_t) + index_in_page * sizeof(uint32_t);
}

void Segment::PrefetchId(uint32_t doc_id, PageLease& lease) const {
  const char* const page = pages_.Get(doc_id / kIdsPerPage, lease);
  if (page != nullptr) __builtin_prefetch(GetIdOffsets(page, doc_id));
}

std::string_view Segment::GetId(uint32_t doc_id, PageLease& lease) const {
  const char* const page = pages_.Get(doc_id / kIdsPerPage, lease);
  if (page == nullptr) return {};
  const char* const bounds = GetIdOffsets(page, doc_id);
  return {page + Load<uint32_t>(bounds), page + Load<uint32_t>(bounds + sizeof(uint32_t))};
}

uint64_t Segment::GetSequence(uint32_t doc_id, PageLease& lease) const {
  const char* const page = pages_.Get(doc_id / kIdsPerPage, lease);
  return page == nullptr ? 0 : Load<uint64_t>(page + doc_id % kIdsPerPage * sizeof(uint64_t));
}

std::optional<uint32_t> Segment::FindSequence(uint64_t sequence, PageLease& lease) const {
  if (sequence < info_.first_sequence() || sequence >= info_.end_sequence()) return std::nullopt;
  const auto doc_ids = std::views::iota(0U, doc_count());
  const auto get_sequence = [&](uint32_t doc_id) { return GetSequence(doc_id, lease); };
  const auto found = std::ranges::lower_bound(doc_ids, sequence, {}, get_sequence);
  if (found == doc_ids.end() || get_sequence(*found) != sequence) return std::nullopt;
  return *found;
}

}  // namespace fieldstone::shard
