#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/schema/schema.h"
#include "shard/check/check_report.h"
#include "shard/segment/segment_writer.h"

namespace fieldstone::shard {

// A terms page and its positions page.
struct TermPages {
  // Calls visit(term, record) for each record, while it returns true.
  template <typename Visit>
  void ForEachRecord(const Segment& segment, Visit visit) const {
    for (const char* next = terms.data(); next != terms.data() + terms.size();) {
      const TermRecord record(next, segment.columns(), segment.block_count());
      if (!visit(TermRecord::ReadTerm(next), record)) return;
      next = record.end();
    }
  }

  // The index among the segment's terms pages.
  uint32_t index = 0;
  Page terms;
  Page positions;
};

// Re-encodes a segment from its own documents and postings, and reports each page that differs.
// This verifies everything that SegmentWriter derives without duplicating its logic: id ranks,
// impacts and their maxima, title lists, offsets and the term dictionary. Not thread-safe.
class ReencodingVerifier {
 public:
  // `totals` are those of all the segment's documents. The references must outlive this.
  ReencodingVerifier(const Schema& schema, const Segment& segment, const Totals& totals,
                     CheckReport& report);
  ReencodingVerifier(const ReencodingVerifier&) = delete;
  ReencodingVerifier& operator=(const ReencodingVerifier&) = delete;

  // As SegmentWriter::AddDocument().
  void AddDocument(uint64_t sequence, std::string_view id, const uint32_t* lengths) {
    writer_.AddDocument(sequence, id, lengths);
  }

  // `source` contains `term`, and must not change until the next AddTerm() or Finish(). Terms pages
  // may be skipped, but only entirely.
  void AddTerm(const TermPages& source, std::string_view term, const Postings& postings);

  // The pages after the terms are compared only if `complete`, meaning that no terms page was
  // skipped.
  void Finish(bool complete);

 private:
  class ComparingWriter;

  void Compare(std::string_view written);
  // Describes what the byte at `offset` of a page belongs to.
  std::string Describe(uint32_t page_number, size_t offset, std::string_view written) const;
  std::string DescribeRow(uint32_t page_number, size_t offset) const;
  std::string DescribeRecord(size_t offset) const;
  std::string DescribePositions(size_t offset) const;
  std::string DescribeSlot(size_t offset, std::string_view written) const;

  const Segment& segment_;
  CheckReport& report_;
  SegmentWriter writer_;
  const TermPages* source_ = nullptr;
  // The index of the page of terms that the writer has begun and not yet written.
  std::optional<uint32_t> open_page_;
  // The stored page that the writer's next page is compared with.
  uint32_t next_page_ = 0;
  // The pages from here on are not compared.
  uint32_t end_page_;
};

}  // namespace fieldstone::shard
