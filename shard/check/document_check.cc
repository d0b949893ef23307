#include "shard/check/document_check.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <span>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "shard/segment/page_validator.h"

namespace fieldstone::shard {

// Iterates over the live documents of a segment, skipping those whose pages cannot be read.
class DocumentCheck::Cursor {
 public:
  explicit Cursor(const CheckedSegment& segment) : segment_(segment) { Next(); }

  const CheckedSegment& segment() const { return segment_; }
  bool done() const { return !document_.has_value(); }
  const CheckedSegment::Document* operator->() const { return &*document_; }

  // Whether a document just before this one could not be read.
  bool follows_gap() const { return follows_gap_; }

  std::string FormatName() const {
    return absl::StrCat(FormatSegmentName(segment_.info()), ": ",
                        FormatDocumentName(document_->id, document_->sequence));
  }

  void Next() {
    document_.reset();
    follows_gap_ = !segment_.has_valid_info();
    for (; done() && next_ < segment_.doc_count(); ++next_) {
      if (!segment_.IsLive(next_)) continue;
      document_ = segment_.Read(next_);
      follows_gap_ |= done();
    }
  }

 private:
  const CheckedSegment& segment_;
  uint32_t next_ = 0;
  std::optional<CheckedSegment::Document> document_;
  bool follows_gap_ = false;
};

DocumentCheck::DocumentCheck(const Schema& schema, const DocumentSnapshot& documents, IdCheck& ids,
                             CheckReport& report, const std::stop_token& stop)
    : documents_(documents),
      ids_(ids),
      report_(report),
      stop_(stop),
      parser_(schema),
      digester_(schema) {}

absl::Status DocumentCheck::ScanTo(uint64_t end, Visitor visit) {
  if (next_sequence_ >= end) return absl::OkStatus();
  absl::Status status = documents_.Scan(
      next_sequence_, [&](uint64_t sequence, std::string_view id, std::string_view json) {
        if (sequence < end) {
          ids_.AddDocument(sequence, id);
          visit(sequence, id, json);
        }
        next_sequence_ = sequence < end && !stop_.stop_requested() ? sequence + 1 : end;
        return next_sequence_ == end ? absl::CancelledError() : absl::OkStatus();
      });
  if (!status.ok() && next_sequence_ != end) return status;
  next_sequence_ = end;
  return absl::OkStatus();
}

void DocumentCheck::ReportUnreadable(uint64_t first, const std::string& range_text,
                                     const absl::Status& cause) {
  report_.AddDocumentProblem(absl::StrCat("the stored documents from version ", first,
                                          " cannot be read", range_text, ": ", cause.message()));
}

void DocumentCheck::CompareWith(const CheckedSegment& segment) {
  Cursor cursor(segment);
  const uint64_t end = segment.info().end_sequence();
  const auto match = [&](uint64_t sequence, std::string_view id, std::string_view json) {
    Match(cursor, sequence, id, json);
  };
  for (; !cursor.done() && cursor->sequence < next_sequence_; cursor.Next()) {
    report_.AddSegmentProblem(cursor.FormatName() +
                              " is within the version range of an earlier segment");
  }

  // After a read error, the scan restarts just past each indexed document in turn until it makes
  // progress. The skipped range is reported as one problem.
  struct UnreadableRange {
    uint64_t first;
    absl::Status cause;
    uint64_t documents = 0;
    std::string first_id;
    std::string last_id;
  };
  std::optional<UnreadableRange> unreadable;
  while (true) {
    const uint64_t from = next_sequence_;
    const absl::Status status = ScanTo(end, match);
    if (unreadable && (status.ok() || next_sequence_ != from)) {
      const std::string range_text = absl::StrCat(" (", unreadable->documents, " indexed, from ",
                                                  QuoteBytes(unreadable->first_id), " to ",
                                                  QuoteBytes(unreadable->last_id), ")");
      ReportUnreadable(unreadable->first, unreadable->documents > 0 ? range_text : "",
                       unreadable->cause);
      unreadable.reset();
    }
    if (status.ok()) break;
    if (!unreadable) unreadable = {next_sequence_, status};
    if (cursor.done() || stop_.stop_requested()) {
      next_sequence_ = end;
      continue;
    }
    if (unreadable->documents++ == 0) unreadable->first_id = cursor->id;
    unreadable->last_id = cursor->id;
    ids_.AddDocument(cursor->sequence, cursor->id);
    next_sequence_ = std::max(next_sequence_, cursor->sequence + 1);
    cursor.Next();
  }
  if (!stop_.stop_requested()) ReportUnstoredBefore(cursor, end);
}

void DocumentCheck::Finish() {
  const absl::Status status =
      ScanTo(std::numeric_limits<uint64_t>::max(),
             [this](uint64_t sequence, std::string_view id, std::string_view /*json*/) {
               report_.AddSegmentProblem("no segment has " + FormatDocumentName(id, sequence));
             });
  if (!status.ok()) ReportUnreadable(next_sequence_, "", status);
}

void DocumentCheck::ReportUnstoredBefore(Cursor& cursor, uint64_t sequence) {
  for (; !cursor.done() && cursor->sequence < sequence; cursor.Next()) {
    report_.AddSegmentProblem(cursor.FormatName() +
                              " is indexed but not stored, or is indexed twice");
  }
}

void DocumentCheck::Match(Cursor& cursor, uint64_t sequence, std::string_view id,
                          std::string_view json) {
  const absl::StatusOr<const ParsedDocument*> parsed = parser_.Parse(json);
  if (!parsed.ok()) {
    report_.AddDocumentProblem(
        absl::StrCat(FormatDocumentName(id, sequence), " is damaged: ", parsed.status().message()));
  }
  ReportUnstoredBefore(cursor, sequence);
  if (cursor.done() || cursor->sequence != sequence) {
    if (!cursor.follows_gap())
      report_.AddSegmentProblem("no segment has " + FormatDocumentName(id, sequence));
    return;
  }
  ++compared_count_;
  if (cursor->id != id) {
    report_.AddSegmentProblem(
        absl::StrCat(cursor.FormatName(), " is stored under the id ", QuoteBytes(id)));
  }
  if (parsed.ok()) Compare(cursor, **parsed);
  cursor.Next();
}

void DocumentCheck::Compare(const Cursor& cursor, const ParsedDocument& stored) {
  const TextDigester::Expected expected = digester_.Digest(stored);
  const size_t columns = cursor.segment().columns().id_rank();
  const std::span actual(cursor->lengths.data(), columns);
  const std::span expected_lengths(expected.lengths.data(), columns);
  if (!std::ranges::equal(actual, expected_lengths)) {
    report_.AddSegmentProblem(absl::StrCat(cursor.FormatName(), " has the lengths and title terms ",
                                           absl::StrJoin(actual, " "), ", but its text has ",
                                           absl::StrJoin(expected_lengths, " ")));
  }
  if (cursor->digest && *cursor->digest != expected.digest) {
    report_.AddSegmentProblem(cursor.FormatName() + " has postings that differ from its text");
  }
}

}  // namespace fieldstone::shard
