#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "common/base/deadline.h"
#include "indexer/formats/record.h"
#include "indexer/loader/destination.h"
#include "indexer/loader/dry_run.h"
#include "indexer/loader/load_reporter.h"
#include "indexer/loader/upsert_pipeline.h"

namespace fieldstone::indexer {

struct BatchOptions {
  // A batch is sent once it holds `bytes`, or its first record has waited for `linger`.
  size_t bytes = size_t{4} << 20;
  std::chrono::milliseconds linger{200};
  // If set, nothing is sent, and the predicted results are reported instead.
  bool dry_run = false;
};

// Writes records in batches, exactly once and in order for each id, and reports the result of each.
// A returned error is fatal to the load. Not thread-safe; the constructor's references must outlive
// the object.
//
// Each action has its own RPC, so there is one open batch per action, and they are sent in the
// order of Action. They are sent early only if a record would otherwise be applied before an
// earlier one with its id.
class BatchWriter {
 public:
  BatchWriter(Destination& destination, BatchOptions options, LoadReporter& reporter);

  // `file` is for messages, and `input_bytes` for progress.
  absl::Status Add(const std::string& file, Record record, uint64_t input_bytes = 0);

  // The time at which the caller must call Send(), if it has no more records by then.
  Deadline send_deadline() const { return send_deadline_; }
  absl::Status Send();

  // Sends the open batches, and waits for every response.
  absl::Status Flush();

 private:
  // The input locations of a batch's records. A batch may span files, so that small files share one
  // fsync.
  struct BatchLocations {
    struct Location {
      uint32_t file_index;
      bool ignore_failed_condition;
      int64_t line;
    };
    std::vector<std::string> files;
    std::vector<Location> records;
    uint64_t input_bytes = 0;  // The input read when the last record was added.
  };

  template <typename Request>
  struct Batch {
    Request request;
    BatchLocations locations;
  };

  using Results = google::protobuf::RepeatedPtrField<v1::WriteResult>;

  absl::Status ReportPrediction(const std::string& file, const Record& record,
                                uint64_t input_bytes);
  bool WouldReorder(const Record& record);
  bool ConflictsWithPendingDeletions(const Record& record) const;
  template <typename Request>
  Batch<Request> SealBatch(Batch<Request>& batch) const;
  template <typename Request, typename Response>
  absl::Status SendUnaryBatch(Batch<Request>& open_batch, Action action,
                              absl::StatusOr<Response> (Client::*call)(const Request&));
  void ReportResults(Action action, const BatchLocations& locations, const Results& results);

  Destination& destination_;
  const BatchOptions options_;
  LoadReporter& reporter_;
  DryRun dry_run_{destination_};

  Batch<v1::UpdateDocumentsRequest> updates_;
  Batch<v1::UpsertDocumentsRequest> upserts_;
  Batch<v1::DeleteDocumentsRequest> deletions_;
  size_t pending_bytes_ = 0;
  Deadline send_deadline_ = kNoDeadline;
  // The last pending action of each id. Upserts are added lazily, when an update needs the lookup.
  absl::flat_hash_map<std::string, Action> pending_actions_;
  int tracked_upsert_count_ = 0;

  UpsertPipeline pipeline_;
};

}  // namespace fieldstone::indexer
