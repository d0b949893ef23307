#include "shard/check/reencoding_verifier.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"

namespace fieldstone::shard {
namespace {

Totals SubtractTotals(Totals totals, const Totals& part) { return totals -= part; }

}  // namespace

// Compares each page instead of storing it, so there is no file to finish.
class ReencodingVerifier::ComparingWriter final : public PageFileWriter {
 public:
  explicit ComparingWriter(ReencodingVerifier& owner) : owner_(owner) {}

  absl::Status Add(std::string_view page) override {
    owner_.Compare(page);
    return absl::OkStatus();
  }
  absl::StatusOr<std::unique_ptr<PageFile>> Finish() override { return absl::CancelledError(); }

 private:
  ReencodingVerifier& owner_;
};

ReencodingVerifier::ReencodingVerifier(const Schema& schema, const Segment& segment,
                                       const Totals& totals, CheckReport& report)
    : segment_(segment),
      report_(report),
      writer_(schema, {.cache = segment.pages().cache(),
                       .file = std::make_unique<ComparingWriter>(*this),
                       .other_totals = SubtractTotals(segment.impact_totals(), totals),
                       .profile = segment.impact_profile()}),
      end_page_(segment.layout().pages) {}

void ReencodingVerifier::AddTerm(const TermPages& source, std::string_view term,
                                 const Postings& postings) {
  if (end_page_ == 0) return;
  if (open_page_.has_value() && *open_page_ != source.index) {
    report_.AddSegmentProblem(
        segment_.validator().FormatPageName(segment_.layout().terms(*open_page_)) +
        " does not end at the expected term");
    end_page_ = 0;  // No later page would begin at the same term.
    return;
  }
  source_ = &source;
  open_page_ = source.index;
  writer_.AddTerm(term, postings).IgnoreError();
}

void ReencodingVerifier::Finish(bool complete) {
  if (!complete) end_page_ = std::min(end_page_, segment_.layout().first_dictionary);
  std::vector<uint32_t> identity_map(segment_.doc_count());
  std::iota(identity_map.begin(), identity_map.end(), 0);
  for (int attribute = 0; complete && attribute < segment_.info().columns_size(); ++attribute) {
    ColumnBuilder column;
    column.AddFrom(segment_, attribute, identity_map).IgnoreError();
    writer_.AddColumn(std::move(column)).IgnoreError();
  }
  writer_.Finish().IgnoreError();
}

void ReencodingVerifier::Compare(std::string_view written) {
  const SegmentLayout& layout = segment_.layout();
  if (open_page_.has_value() && next_page_ >= layout.first_terms &&
      !layout.IsPositionsPage(next_page_)) {
    next_page_ = layout.terms(*open_page_);
  }
  if (next_page_ >= end_page_) return;
  const PageKind kind = segment_.validator().GetPageKind(next_page_);
  // The writer has reached the dictionary, and the last terms pages were skipped.
  if (kind == PageKind::kTerms && !open_page_.has_value()) return;
  const uint32_t page_number = next_page_++;

  absl::StatusOr<Page> copy;
  const Page* page = nullptr;
  if (kind == PageKind::kTerms) {
    page = &source_->terms;
  } else if (kind == PageKind::kPositions) {
    page = &source_->positions;
    open_page_.reset();
  } else {
    copy = segment_.pages().Copy(page_number);
    if (!copy.ok()) return;
    page = &*copy;
  }
  const std::string_view stored = page->bytes();
  if (stored == written) return;
  const size_t offset = std::ranges::mismatch(stored, written).in1 - stored.begin();
  report_.AddSegmentProblem(
      absl::StrCat(segment_.validator().FormatPageName(page_number),
                   " differs from the re-encoded documents and postings at offset ", offset,
                   Describe(page_number, offset, written)));
}

std::string ReencodingVerifier::Describe(uint32_t page_number, size_t offset,
                                         std::string_view written) const {
  switch (segment_.validator().GetPageKind(page_number)) {
    case PageKind::kLengths:
      return DescribeRow(page_number, offset);
    case PageKind::kTerms:
      return DescribeRecord(offset);
    case PageKind::kPositions:
      return DescribePositions(offset);
    case PageKind::kDictionary:
      return DescribeSlot(offset, written);
    default:
      return "";
  }
}

std::string ReencodingVerifier::DescribeRow(uint32_t page_number, size_t offset) const {
  const size_t doc_id =
      size_t{page_number - segment_.layout().first_lengths} * SegmentLayout::kLengthsPerPage +
      offset / std::max<size_t>(segment_.length_rows().row_bytes(), 1);
  if (doc_id >= segment_.doc_count()) return "";
  PageLease lease(segment_.pages().cache());
  return ", in the row of " +
         FormatDocumentName(segment_.GetId(doc_id, lease), segment_.GetSequence(doc_id, lease));
}

std::string ReencodingVerifier::DescribeRecord(size_t offset) const {
  const char* const location = source_->terms.data() + offset;
  std::string description;
  source_->ForEachRecord(segment_, [&](std::string_view term, const TermRecord& record) {
    if (location >= record.end()) return true;
    const char* part = "counts";
    if (location < record.rows)
      part = location < record.list.end() ? "sizes or impacts" : "title list";
    description = absl::StrCat(", in the ", part, " of the term ", QuoteBytes(term));
    return false;
  });
  return description;
}

std::string ReencodingVerifier::DescribePositions(size_t offset) const {
  std::string_view owner;
  source_->ForEachRecord(segment_, [&](std::string_view term, const TermRecord& record) {
    if (record.positions_offset <= offset) owner = term;
    return true;
  });
  return owner.empty() ? "" : ", in the positions of the term " + QuoteBytes(owner);
}

std::string ReencodingVerifier::DescribeSlot(size_t offset, std::string_view written) const {
  if (offset >= written.size()) return "";
  const auto slot = Load<DictionarySlot>(&written[offset - offset % sizeof(DictionarySlot)]);
  if (slot.fingerprint == 0) return ", in a slot that should be empty";
  if (slot.term_page >= segment_.info().term_pages()) return "";
  const absl::StatusOr<Page> terms = segment_.pages().Copy(segment_.layout().terms(slot.term_page));
  const size_t term_end = slot.page_offset + size_t{1};
  if (!terms.ok() || term_end > terms->size()) return "";
  const std::string_view term = TermRecord::ReadTerm(terms->data() + slot.page_offset);
  return ", in the slot of the term " + QuoteBytes(term.substr(0, terms->size() - term_end));
}

}  // namespace fieldstone::shard
