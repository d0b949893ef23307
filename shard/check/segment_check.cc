#include "shard/check/segment_check.h"

#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/status_macros.h"
#include "shard/check/document_digest.h"
#include "shard/segment/deleted_docs.h"
#include "shard/segment/page_validator.h"

namespace fieldstone::shard {
namespace {

// Pages are read in order, so a few are enough.
constexpr size_t kCacheBytes = size_t{4} << 20;

// Reads a segment's pages from storage and validates them. Reports each failing page once. Not
// thread-safe.
class ReportingFile final : public PageFile {
 public:
  ReportingFile(const Segment& segment, CheckReport& report) : segment_(segment), report_(report) {}

  uint64_t id() const override { return segment_.info().id(); }
  void Discard() override {}

  absl::StatusOr<Page> Read(uint32_t number) const override {
    if (const auto known = failures_.find(number); known != failures_.end()) return known->second;
    absl::StatusOr<Page> page = ReadValid(number);
    if (!page.ok()) {
      failures_.emplace(number, page.status());
      report_.AddSegmentProblem(std::string(page.status().message()));
    }
    return page;
  }

 private:
  absl::StatusOr<Page> ReadValid(uint32_t number) const {
    const PageTable& pages = segment_.pages();
    ASSIGN_OR_RETURN(Page page,
                     segment_.is_stored() ? pages.file()->Read(number) : pages.Copy(number));
    RETURN_IF_ERROR(segment_.validator().Validate(number, page.bytes()));
    return page;
  }

  const Segment& segment_;
  CheckReport& report_;
  mutable absl::flat_hash_map<uint32_t, absl::Status> failures_;
};

std::string DescribeTotals(const Totals& totals, int fields) {
  return absl::StrCat(totals.documents, " documents, with the lengths ",
                      absl::StrJoin(std::span(totals.field_length).first(fields), " "), " in ",
                      absl::StrJoin(std::span(totals.field_documents).first(fields), " "),
                      " of them");
}

}  // namespace

CheckedSegment::CheckedSegment(const Schema& schema, const LiveSegment& live, CheckReport& report,
                               const std::stop_token& stop)
    : live_(live), report_(report), cache_(kCacheBytes) {
  if (const absl::Status valid = ValidateSegmentInfo(info(), schema.field_count()); !valid.ok()) {
    report_.AddSegmentProblem(std::string(valid.message()));
    return;
  }
  uncached_segment_ = std::make_unique<const Segment>(
      info(), live.segment->impact_profile(), cache_, std::vector<Page>(),
      std::make_unique<ReportingFile>(*live.segment, report_));

  std::unique_ptr<ReencodingVerifier> verifier;
  if (const std::optional<Totals> totals = CheckTotals()) {
    verifier = std::make_unique<ReencodingVerifier>(schema, *uncached_segment_, *totals, report_);
    for (uint32_t doc_id = 0; doc_id < doc_count() && verifier != nullptr; ++doc_id) {
      if (const std::optional<Document> document = Read(doc_id)) {
        verifier->AddDocument(document->sequence, document->id, document->lengths.data());
      } else {
        verifier.reset();
      }
    }
  }
  CheckTerms(std::move(verifier), stop);

  // The verifier has read these pages only if all earlier ones were valid.
  const SegmentLayout& layout = uncached_segment_->layout();
  for (uint32_t page = layout.first_dictionary; page < layout.pages; ++page) {
    uncached_segment_->pages().Copy(page).IgnoreError();
  }
}

std::optional<CheckedSegment::Document> CheckedSegment::Read(uint32_t doc_id) const {
  PageLease lease(uncached_segment_->pages().cache());
  Document read{uncached_segment_->GetSequence(doc_id, lease),
                std::string(uncached_segment_->GetId(doc_id, lease))};
  uncached_segment_->ReadLengths(doc_id, lease, read.lengths);
  if (!lease.status().ok()) return std::nullopt;
  if (!digests_.empty()) read.digest = digests_[doc_id];
  return read;
}

std::optional<Totals> CheckedSegment::CheckTotals() const {
  const int fields = columns().field_count;
  Totals all;
  Totals deleted;
  for (uint32_t doc_id = 0; doc_id < doc_count(); ++doc_id) {
    const std::optional<Document> document = Read(doc_id);
    if (!document) continue;
    const Totals document_totals = ComputeDocumentTotals(document->lengths.data(), fields);
    all += document_totals;
    if (!IsLive(doc_id)) deleted += document_totals;
  }
  if (all.documents != doc_count()) return std::nullopt;

  const auto expect = [&](const char* name, const Totals& actual, const Totals& counted) {
    if (actual == counted) return;
    report_.AddSegmentProblem(
        absl::StrCat(FormatSegmentName(info()), ": ", name, " are ", DescribeTotals(actual, fields),
                     ", but its rows add up to ", DescribeTotals(counted, fields)));
  };
  expect("its totals", uncached_segment_->totals(), all);
  if (live_.deletions != nullptr) {
    expect("the totals of its deletions", live_.deletions->totals(), deleted);
  }
  return all;
}

void CheckedSegment::CheckTerms(std::unique_ptr<ReencodingVerifier> verifier,
                                const std::stop_token& stop) {
  const SegmentLayout& layout = uncached_segment_->layout();
  const PageValidator& validator = uncached_segment_->validator();
  std::vector<uint32_t> identity_map(doc_count());
  std::iota(identity_map.begin(), identity_map.end(), 0);
  std::vector<uint64_t> digests(doc_count());
  SurfaceFormReader forms;
  bool complete = forms.Open(*uncached_segment_).ok();
  TermPages pages;
  Postings postings;
  std::string last_term;

  const auto check = [&](std::string_view term, const TermRecord& record) {
    if (term <= last_term) {
      report_.AddSegmentProblem(absl::StrCat(validator.FormatPageName(layout.terms(pages.index)),
                                             ": the term ", QuoteBytes(term), " follows ",
                                             QuoteBytes(last_term)));
    }
    last_term = term;
    postings.Clear();
    if (!record.AppendTo(postings, pages.positions.bytes(), columns(), identity_map)) {
      report_.AddSegmentProblem(
          absl::StrCat(validator.FormatPageName(layout.positions(pages.index)),
                       ": the positions of the term ", QuoteBytes(term), " run past its end"));
      complete = false;
      verifier.reset();
      return false;
    }
    forms.AddTo(postings.forms, term, std::span(identity_map).first(postings.documents.size()));
    AddToDigests(term, postings, columns(), digests);
    if (verifier != nullptr) verifier->AddTerm(pages, term, postings);
    return true;
  };

  for (uint32_t index = 0; index < info().term_pages(); ++index) {
    if (stop.stop_requested()) return;
    absl::StatusOr<Page> terms = uncached_segment_->pages().Copy(layout.terms(index));
    absl::StatusOr<Page> positions = uncached_segment_->pages().Copy(layout.positions(index));
    if (terms.ok() && positions.ok()) {
      pages = {index, *std::move(terms), *std::move(positions)};
      pages.ForEachRecord(*uncached_segment_, check);
    } else {
      complete = false;
    }
  }
  PageLease lease(uncached_segment_->pages().cache());
  for (int attribute = 0; attribute < info().columns_size(); ++attribute)
    AddToDigests(*uncached_segment_, attribute, lease, digests);
  complete = complete && lease.status().ok();
  if (verifier != nullptr) verifier->Finish(complete);
  if (complete) digests_ = std::move(digests);
}

}  // namespace fieldstone::shard
