#include "shard/segment/segment_writer.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <span>

#include "common/base/hash.h"
#include "common/base/status_macros.h"
#include "common/scoring/profile.h"
#include "shard/segment/positions.h"

namespace fieldstone::shard {
namespace {

// A page is closed at these sizes, so a record's offset in it fits DictionarySlot::page_offset.
constexpr size_t kTermPageBytes = 32 << 10;
constexpr size_t kPositionsPageBytes = 128 << 10;

}  // namespace

SegmentWriter::SegmentWriter(const Schema& schema, SegmentWriterOptions options)
    : schema_(schema),
      columns_{schema.field_count()},
      options_(std::move(options)),
      reservation_(options_.cache) {}

absl::Status SegmentWriter::AddPage(std::string_view page) {
  info_.set_bytes(info_.bytes() + page.size());
  const bool keep =
      options_.file == nullptr || (options_.preload && options_.cache.free_bytes() >= page.size());
  if (!packer_) packer_.emplace(totals_.documents);
  resident_pages_.push_back(keep ? packer_->Copy(page) : Page());
  reservation_.Resize(reservation_.bytes() + resident_pages_.back().size());
  return options_.file == nullptr ? absl::OkStatus() : options_.file->Add(page);
}

void SegmentWriter::AddDocument(uint64_t sequence, std::string_view id, const uint32_t* lengths) {
  if (totals_.documents == 0) info_.set_first_sequence(sequence);
  info_.set_end_sequence(sequence + 1);
  totals_ += ComputeDocumentTotals(lengths, columns_.field_count);
  lengths_.insert(lengths_.end(), lengths, lengths + columns_.length_column_count());
  sequences_.push_back(sequence);
  ids_.append(id);
  id_starts_.push_back(ids_.size());
}

std::string_view SegmentWriter::GetId(uint32_t doc_id) const {
  return {ids_.data() + id_starts_[doc_id], ids_.data() + id_starts_[doc_id + 1]};
}

absl::Status SegmentWriter::WriteIds() {
  for (size_t first = 0; first < sequences_.size(); first += SegmentLayout::kIdsPerPage) {
    const size_t end = std::min(first + SegmentLayout::kIdsPerPage, sequences_.size());
    std::string page;
    for (size_t i = first; i < end; ++i) Append(page, sequences_[i]);
    const uint32_t first_id = page.size() + (end - first + 1) * sizeof(uint32_t);
    for (size_t i = first; i <= end; ++i)
      Append(page, first_id + id_starts_[i] - id_starts_[first]);
    page.append(ids_, id_starts_[first], id_starts_[end] - id_starts_[first]);
    RETURN_IF_ERROR(AddPage(page));
  }
  return absl::OkStatus();
}

void SegmentWriter::RankIds() {
  std::vector<uint32_t> by_id(sequences_.size());
  std::iota(by_id.begin(), by_id.end(), 0);
  std::ranges::stable_sort(by_id, {}, [this](uint32_t doc_id) { return GetId(doc_id); });
  for (uint32_t rank = 0; rank < by_id.size(); ++rank) {
    lengths_[size_t{by_id[rank]} * columns_.length_column_count() + columns_.id_rank()] = rank;
  }
}

absl::Status SegmentWriter::FinishDocuments() {
  if (encoder_ != nullptr) return absl::OkStatus();
  Totals impact_totals = options_.other_totals;
  impact_totals += totals_;
  encoder_ = std::make_unique<RecordEncoder>(schema_, Similarity(options_.profile, impact_totals),
                                             CeilDiv(totals_.documents, kBlockDocuments));
  *info_.mutable_impact_profile() = options_.profile.ToProto(schema_);
  *info_.mutable_totals() = TotalsToProto(totals_, columns_.field_count);
  *info_.mutable_impact_totals() = TotalsToProto(impact_totals, columns_.field_count);
  RETURN_IF_ERROR(WriteIds());
  RankIds();
  sequences_ = std::vector<uint64_t>();
  id_starts_ = std::vector<uint32_t>();
  std::string().swap(ids_);

  info_.set_length_widths(PackedRows::ComputeWidths(lengths_, columns_.length_column_count()));
  length_layout_ = PackedRows(info_.length_widths());
  length_layout_.Pack(std::exchange(lengths_, {}), length_rows_);
  for (size_t first = 0; first < totals_.documents; first += SegmentLayout::kLengthsPerPage) {
    const size_t row_bytes = length_layout_.row_bytes();
    RETURN_IF_ERROR(
        AddPage(std::string_view(length_rows_)
                    .substr(first * row_bytes, SegmentLayout::kLengthsPerPage * row_bytes)));
  }
  AppendZeros(length_rows_, kReadPadding);
  return absl::OkStatus();
}

absl::Status SegmentWriter::AddTerm(std::string_view term, const Postings& postings) {
  RETURN_IF_ERROR(FinishDocuments());
  const uint64_t hash = StableHash(term);
  slots_by_hash_.emplace_back(
      hash, DictionarySlot{DictionarySlot::Fingerprint(hash), static_cast<uint16_t>(terms_.size()),
                           info_.term_pages()});
  words_.Add(term, postings.forms, postings.documents.size());
  const std::string widths =
      PackedRows::ComputeWidths(postings.counts, columns_.posting_column_count());
  const PackedRows layout(widths);
  count_rows_.clear();
  layout.Pack(postings.counts, count_rows_);
  AppendZeros(count_rows_, kReadPadding);
  const auto get_length_row = [this](uint32_t doc_id) {
    return length_rows_.data() + doc_id * length_layout_.row_bytes();
  };
  encoder_->Encode(term, {postings.documents, layout, count_rows_.data()},
                   LengthTable{length_layout_, get_length_row}, positions_.size(), terms_);
  AppendPositions(postings, positions_);
  const bool is_page_full =
      terms_.size() >= kTermPageBytes || positions_.size() >= kPositionsPageBytes;
  return is_page_full ? FlushTerms() : absl::OkStatus();
}

absl::Status SegmentWriter::FlushTerms() {
  if (terms_.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(AddPage(terms_));
  RETURN_IF_ERROR(AddPage(positions_));
  info_.set_term_pages(info_.term_pages() + 1);
  terms_.clear();
  positions_.clear();
  return absl::OkStatus();
}

absl::Status SegmentWriter::WriteDictionary() {
  // The load factor is at most 2/3, so that probe sequences are short and always terminate.
  std::vector<DictionarySlot> table(slots_by_hash_.size() * 3 / 2 + 1);
  for (const auto& [hash, slot] : slots_by_hash_) {
    uint64_t slot_index = DictionarySlot::GetHomeSlot(hash, table.size());
    while (table[slot_index].fingerprint != 0)
      slot_index = slot_index + 1 == table.size() ? 0 : slot_index + 1;
    table[slot_index] = slot;
  }
  info_.set_dictionary_slots(table.size());
  const std::string_view bytes(reinterpret_cast<const char*>(table.data()),
                               table.size() * sizeof(DictionarySlot));
  constexpr size_t kPageBytes = SegmentLayout::kSlotsPerPage * sizeof(DictionarySlot);
  for (size_t first = 0; first < bytes.size(); first += kPageBytes) {
    RETURN_IF_ERROR(AddPage(bytes.substr(first, kPageBytes)));
  }
  return absl::OkStatus();
}

absl::Status SegmentWriter::FinishTerms() {
  if (info_.dictionary_slots() != 0) return absl::OkStatus();
  RETURN_IF_ERROR(FinishDocuments());
  RETURN_IF_ERROR(FlushTerms());
  RETURN_IF_ERROR(WriteDictionary());
  return std::exchange(words_, {}).Write([this](std::string_view page) {
    info_.set_word_pages(info_.word_pages() + 1);
    return AddPage(page);
  });
}

absl::Status SegmentWriter::AddColumn(ColumnBuilder column) {
  if (totals_.documents == 0) return absl::OkStatus();
  RETURN_IF_ERROR(FinishTerms());
  ASSIGN_OR_RETURN(*info_.add_columns(),
                   std::move(column).Write(
                       totals_.documents, [this](std::string_view page) { return AddPage(page); }));
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Segment>> SegmentWriter::Finish() {
  if (totals_.documents == 0) return nullptr;
  RETURN_IF_ERROR(FinishTerms());
  std::unique_ptr<PageFile> file;
  if (options_.file != nullptr) {
    ASSIGN_OR_RETURN(file, options_.file->Finish());
    info_.set_id(file->id());
  }
  reservation_.Resize(0);
  return std::make_shared<const Segment>(std::move(info_), options_.profile, options_.cache,
                                         std::move(resident_pages_), std::move(file));
}

}  // namespace fieldstone::shard
