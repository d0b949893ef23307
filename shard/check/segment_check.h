#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "common/schema/schema.h"
#include "shard/check/check_report.h"
#include "shard/check/reencoding_verifier.h"
#include "shard/segment/live_segment.h"
#include "shard/segment/segment.h"

namespace fieldstone::shard {

// A segment whose pages have been reread from storage, validated and cross-checked. It exposes what
// they record for each document. Not thread-safe.
class CheckedSegment {
 public:
  struct Document {
    uint64_t sequence = 0;
    std::string id;
    Row lengths{};
    // See document_digest.h. Unknown if any of the segment's postings could not be read.
    std::optional<uint64_t> digest;
  };

  // Runs the check, stopping early if `stop` is requested. `live` and `report` must outlive this.
  CheckedSegment(const Schema& schema, const LiveSegment& live, CheckReport& report,
                 const std::stop_token& stop);

  const storage::v1::SegmentInfo& info() const { return live_.segment->info(); }
  RowColumns columns() const { return live_.segment->columns(); }
  // Whether info() is valid. If not, the segment is taken to have no documents.
  bool has_valid_info() const { return uncached_segment_ != nullptr; }
  uint32_t doc_count() const { return has_valid_info() ? uncached_segment_->doc_count() : 0; }
  bool IsLive(uint32_t doc_id) const { return live_.IsLive(doc_id); }

  // Returns nullopt if the document's pages are corrupt, which has already been reported.
  std::optional<Document> Read(uint32_t doc_id) const;

 private:
  // Returns the totals of its documents, if all can be read.
  std::optional<Totals> CheckTotals() const;
  // `verifier` may be null.
  void CheckTerms(std::unique_ptr<ReencodingVerifier> verifier, const std::stop_token& stop);

  const LiveSegment& live_;
  CheckReport& report_;
  PageCache cache_;
  // The same segment, read into `cache_` instead of the process's page cache.
  std::unique_ptr<const Segment> uncached_segment_;
  // Empty if unknown.
  std::vector<uint64_t> digests_;
};

}  // namespace fieldstone::shard
