#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/api/client.h"
#include "tools/loadgen/latency_recorder.h"
#include "tools/loadgen/load_driver.h"
#include "tools/loadgen/schedule.h"
#include "tools/loadgen/update_generator.h"

// Measures the throughput and latency of searches, optionally under a concurrent write load.
namespace fieldstone::loadgen {

// Returns a copy of `base_request` for each query in the file at `path`. An empty file is an error.
absl::StatusOr<std::vector<v1::SearchRequest>> ReadSearchRequests(
    const std::string& path, const v1::SearchRequest& base_request);

// Sends `requests`, which must not be empty and must outlive the report.
LoadReport MeasureSearches(LoadDriver& driver, std::span<const v1::SearchRequest> requests,
                           RunOptions options);

// The write load of a benchmark.
struct UpdateReport {
  LoadReport batches;
  int64_t acknowledged_document_count = 0;
  double documents_per_second = 0;
  // Whether that is at least 95% of the requested rate.
  bool reached_rate = false;
};

struct BenchmarkReport {
  LoadReport searches;
  std::optional<UpdateReport> updates;
};

// As MeasureSearches(), while sending `updates` to `client` unless `updates` is null.
BenchmarkReport RunBenchmark(LoadDriver& driver, std::span<const v1::SearchRequest> requests,
                             RunOptions options, Client& client, const UpdateOptions* updates);

// Returns the first error of `report` with the error count, or OK. `call_kind` is a plural noun for
// the message, such as "queries".
absl::Status CheckNoErrors(const LoadReport& report, const char* call_kind);

}  // namespace fieldstone::loadgen
