#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/schema/schema.h"
#include "common/scoring/similarity.h"
#include "shard/segment/compute_impacts.h"

namespace fieldstone::shard {

// Encodes the TermRecords of one segment, with impacts under `similarity`. Not thread-safe.
class RecordEncoder {
 public:
  RecordEncoder(const Schema& schema, const Similarity& similarity, uint32_t block_count)
      : similarity_(similarity),
        columns_{schema.field_count()},
        title_field_(schema.title_field().value_or(-1)),
        block_count_(block_count) {}

  template <typename GetRow>
  void Encode(std::string_view term, const PackedPostings& postings,
              const LengthTable<GetRow>& lengths, uint32_t positions_offset, std::string& out) {
    // A posting that is only in unsearched fields is listed too, with the minimum impact.
    ComputeImpacts(similarity_, postings, lengths, kAnyField, /*unscored_impact=*/1, impacts_);
    ComputeTitleImpacts(columns_, title_field_, postings, lengths, titles_);
    Append(term, postings, positions_offset, out);
  }

 private:
  void Append(std::string_view term, const PackedPostings& postings, uint32_t positions_offset,
              std::string& out) const;

  const Similarity similarity_;
  const RowColumns columns_;
  const int title_field_;
  const uint32_t block_count_;
  std::vector<uint8_t> impacts_;
  Impacts titles_;
};

}  // namespace fieldstone::shard
