#include "tools/loadgen/benchmark.h"

#include <chrono>

#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "common/base/status_macros.h"
#include "indexer/formats/request_files.h"

namespace fieldstone::loadgen {

absl::StatusOr<std::vector<v1::SearchRequest>> ReadSearchRequests(
    const std::string& path, const v1::SearchRequest& base_request) {
  ASSIGN_OR_RETURN(const std::vector<indexer::NamedQuery> queries, indexer::ReadQueries(path));
  if (queries.empty()) return absl::InvalidArgumentError(path + ": holds no queries");
  std::vector<v1::SearchRequest> requests(queries.size(), base_request);
  for (size_t i = 0; i < queries.size(); ++i) requests[i].set_query(queries[i].text);
  return requests;
}

LoadReport MeasureSearches(LoadDriver& driver, std::span<const v1::SearchRequest> requests,
                           RunOptions options) {
  Schedule schedule(requests, options);
  const std::vector<LatencyRecorder> recorders = driver.Run(schedule);
  return LatencyRecorder::Summarize(recorders, std::chrono::steady_clock::now() - schedule.start());
}

BenchmarkReport RunBenchmark(LoadDriver& driver, std::span<const v1::SearchRequest> requests,
                             RunOptions options, Client& client, const UpdateOptions* updates) {
  constexpr double kMinRateFraction = 0.95;
  if (updates == nullptr) return {.searches = MeasureSearches(driver, requests, options)};

  UpdateGenerator generator(client, *updates);
  BenchmarkReport report{.searches = MeasureSearches(driver, requests, options)};
  UpdateReport& writes = report.updates.emplace();
  writes.batches = generator.Finish();
  writes.acknowledged_document_count = std::ssize(writes.batches.samples) * updates->batch_size;
  writes.documents_per_second = writes.batches.qps * updates->batch_size;
  writes.reached_rate = writes.documents_per_second >= kMinRateFraction * updates->rate;
  return report;
}

absl::Status CheckNoErrors(const LoadReport& report, const char* call_kind) {
  if (report.error_count == 0) return absl::OkStatus();
  return WithPrefix(report.first_error, absl::StrCat(report.error_count, " of ", report.call_count,
                                                     " ", call_kind, " failed, the first with"));
}

}  // namespace fieldstone::loadgen
