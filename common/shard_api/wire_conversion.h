#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "common/base/error_reason.h"
#include "common/base/limits.h"
#include "common/scoring/statistics.h"
#include "fieldstone/v1/document.pb.h"

// Conversions between in-memory types and their wire forms in shard.proto.
namespace fieldstone {

using PackedCounts = google::protobuf::RepeatedField<uint64_t>;

// Writes `totals` in the layout of `SearchStep.assumed_totals`. `counts` must be empty.
inline void PackTotals(const Totals& totals, PackedCounts& counts) {
  int field_count = kMaxTextFields;
  while (field_count > 0 && totals.field_documents[field_count - 1] == 0) --field_count;
  counts.Add(totals.documents);
  for (int field = 0; field < field_count; ++field) {
    counts.Add(totals.field_length[field]);
    counts.Add(totals.field_documents[field]);
  }
}

inline Totals UnpackTotals(const PackedCounts& counts) {
  Totals totals{.documents = counts.empty() ? 0 : counts[0]};
  for (int field = 0; field < kMaxTextFields && (2 * field) + 2 < counts.size(); ++field) {
    totals.field_length[field] = counts[(2 * field) + 1];
    totals.field_documents[field] = counts[(2 * field) + 2];
  }
  return totals;
}

inline void PackStatistics(const Statistics& statistics, PackedCounts& totals, PackedCounts& df) {
  PackTotals(statistics.totals, totals);
  df.Add(statistics.df.begin(), statistics.df.end());
}

inline Statistics UnpackStatistics(const PackedCounts& totals, const PackedCounts& df) {
  return {.totals = UnpackTotals(totals), .df = PerTerm<uint64_t>(df.begin(), df.end())};
}

inline void PackError(const absl::Status& status, v1::Error& error) {
  error.set_code(status.raw_code());
  error.set_message(std::string(status.message()));
  error.set_reason(GetReasonName(status));
}

inline absl::Status UnpackError(const v1::Error& error) {
  return DecodeError(static_cast<absl::StatusCode>(error.code()), error.message(), error.reason());
}

// Returns the error for a search whose documents exceed kMaxRequestBytes in total.
inline absl::Status DocumentsTooLargeError() {
  return absl::ResourceExhaustedError(
      "the hits' documents come to more than " + std::to_string(kMaxRequestBytes >> 20) +
      " MiB: lower page_size, ask for fewer keys, or get them one at a time");
}

}  // namespace fieldstone
