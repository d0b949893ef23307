#pragma once

#include <cstdint>
#include <stop_token>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "common/schema/document.h"
#include "common/schema/schema.h"
#include "shard/check/check_report.h"
#include "shard/check/document_digest.h"
#include "shard/check/id_check.h"
#include "shard/check/segment_check.h"
#include "shard/storage/document_store.h"

namespace fieldstone::shard {

// Merge-joins the stored documents with the segments' live documents by sequence number, and
// verifies that they are the same documents with the same terms. Not thread-safe.
class DocumentCheck {
 public:
  // Each stored document is added to `ids`. The arguments must outlive this.
  DocumentCheck(const Schema& schema, const DocumentSnapshot& documents, IdCheck& ids,
                CheckReport& report, const std::stop_token& stop);

  // Call it for each segment, oldest first.
  void CompareWith(const CheckedSegment& segment);
  // Reports the stored documents that follow those of the last segment.
  void Finish();

  // How many stored documents were found in a segment.
  uint64_t compared_count() const { return compared_count_; }

 private:
  class Cursor;
  using Visitor =
      absl::FunctionRef<void(uint64_t sequence, std::string_view id, std::string_view json)>;

  // Visits the stored documents in [`next_sequence_`, `end`), and advances `next_sequence_`.
  absl::Status ScanTo(uint64_t end, Visitor visit);
  void ReportUnreadable(uint64_t first, const std::string& range_text, const absl::Status& cause);

  // Reports the cursor's documents before `sequence`, which are not stored.
  void ReportUnstoredBefore(Cursor& cursor, uint64_t sequence);
  void Match(Cursor& cursor, uint64_t sequence, std::string_view id, std::string_view json);
  void Compare(const Cursor& cursor, const ParsedDocument& stored);

  const DocumentSnapshot& documents_;
  IdCheck& ids_;
  CheckReport& report_;
  const std::stop_token& stop_;
  DocumentParser parser_;
  TextDigester digester_;
  uint64_t next_sequence_ = 0;
  uint64_t compared_count_ = 0;
};

}  // namespace fieldstone::shard
