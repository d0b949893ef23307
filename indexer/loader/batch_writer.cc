#include "indexer/loader/batch_writer.h"

#include <algorithm>
#include <utility>

#include "common/base/random_id.h"
#include "common/base/status_macros.h"
#include "indexer/formats/string_util.h"

namespace fieldstone::indexer {
namespace {

// Added to the size of each record, so that a batch of tiny records is bounded too.
constexpr size_t kRecordOverheadBytes = 64;

bool IsFailedCondition(const v1::Error& error) {
  const auto code = static_cast<absl::StatusCode>(error.code());
  return code == absl::StatusCode::kNotFound || code == absl::StatusCode::kAborted;
}

v1::VersionType GetVersionType(const Record& record) {
  return record.allow_equal_version ? v1::VERSION_TYPE_EXTERNAL_GTE : v1::VERSION_TYPE_UNSPECIFIED;
}

}  // namespace

BatchWriter::BatchWriter(Destination& destination, BatchOptions options, LoadReporter& reporter)
    : destination_(destination),
      options_(options),
      reporter_(reporter),
      pipeline_(destination.client(), destination.retry()) {}

absl::Status BatchWriter::Add(const std::string& file, Record record, uint64_t input_bytes) {
  if (options_.dry_run) return ReportPrediction(file, record, input_bytes);
  if (WouldReorder(record) || ConflictsWithPendingDeletions(record)) RETURN_IF_ERROR(Send());
  if (pending_bytes_ == 0) send_deadline_ = Clock::now() + options_.linger;
  pending_bytes_ += record.id.size() + record.json.size() + kRecordOverheadBytes;

  BatchLocations* locations = &deletions_.locations;
  if (record.action == Action::kDelete) {
    if (record.if_version) {
      (*deletions_.request.mutable_if_versions())[record.id] = *record.if_version;
    }
    if (record.external_version) {
      (*deletions_.request.mutable_external_versions())[record.id] = *record.external_version;
    }
    deletions_.request.set_version_type(GetVersionType(record));
    pending_actions_[record.id] = Action::kDelete;
    deletions_.request.add_ids(std::move(record.id));
  } else {
    const bool is_update = record.action == Action::kUpdate;
    locations = is_update ? &updates_.locations : &upserts_.locations;
    v1::Document& document =
        is_update ? *updates_.request.add_documents() : *upserts_.request.add_documents();
    document.set_id(std::move(record.id));
    document.set_json(std::move(record.json));
    if (record.if_version) document.set_if_version(*record.if_version);
    if (record.external_version) document.set_external_version(*record.external_version);
    document.set_version_type(GetVersionType(record));
  }
  if (locations->files.empty() || locations->files.back() != file) locations->files.push_back(file);
  locations->records.push_back({static_cast<uint32_t>(locations->files.size() - 1),
                                record.ignore_failed_condition, record.line});
  locations->input_bytes = input_bytes;
  return pending_bytes_ >= options_.bytes ? Send() : absl::OkStatus();
}

bool BatchWriter::WouldReorder(const Record& record) {
  if (record.action == Action::kUpdate) {
    for (; tracked_upsert_count_ < upserts_.request.documents_size(); ++tracked_upsert_count_) {
      pending_actions_.try_emplace(upserts_.request.documents(tracked_upsert_count_).id(),
                                   Action::kUpsert);
    }
  }
  if (pending_actions_.empty()) return false;
  const auto earlier = pending_actions_.find(record.id);
  return earlier != pending_actions_.end() && earlier->second > record.action;
}

// A DeleteDocumentsRequest has one version type, and one external version for each id.
bool BatchWriter::ConflictsWithPendingDeletions(const Record& record) const {
  const v1::DeleteDocumentsRequest& pending = deletions_.request;
  if (record.action != Action::kDelete || pending.ids().empty()) return false;
  if (pending.version_type() != GetVersionType(record)) return true;
  const auto earlier = pending_actions_.find(record.id);
  return earlier != pending_actions_.end() && earlier->second == Action::kDelete &&
         (record.external_version || pending.external_versions().contains(record.id));
}

absl::Status BatchWriter::Send() {
  if (std::exchange(pending_bytes_, 0) == 0) return absl::OkStatus();
  send_deadline_ = kNoDeadline;
  pending_actions_.clear();
  tracked_upsert_count_ = 0;
  RETURN_IF_ERROR(destination_.EnsureExists());

  RETURN_IF_ERROR(SendUnaryBatch(updates_, Action::kUpdate, &Client::UpdateDocuments));
  if (!upserts_.locations.records.empty()) {
    Batch batch = SealBatch(upserts_);
    RETURN_IF_ERROR(
        pipeline_.Add(std::move(batch.request),
                      [this, locations = std::move(batch.locations)](const auto& response) {
                        ReportResults(Action::kUpsert, locations, response.results());
                      }));
  }
  return SendUnaryBatch(deletions_, Action::kDelete, &Client::DeleteDocuments);
}

absl::Status BatchWriter::ReportPrediction(const std::string& file, const Record& record,
                                           uint64_t input_bytes) {
  Results results;
  v1::WriteResult& result = *results.Add();
  ASSIGN_OR_RETURN(result, dry_run_.PredictResult(record));
  if (!result.has_error() && (result.existed() || record.action != Action::kDelete)) {
    reporter_.ReportPlannedChange(record.action, record.id);
  }
  ReportResults(record.action,
                {{file}, {{0, record.ignore_failed_condition, record.line}}, input_bytes}, results);
  return absl::OkStatus();
}

absl::Status BatchWriter::Flush() {
  RETURN_IF_ERROR(Send());
  return pipeline_.Drain();
}

template <typename Request>
BatchWriter::Batch<Request> BatchWriter::SealBatch(Batch<Request>& batch) const {
  batch.request.set_collection(destination_.name());
  batch.request.set_request_id(GenerateRandomName());
  return std::exchange(batch, {});
}

template <typename Request, typename Response>
absl::Status BatchWriter::SendUnaryBatch(Batch<Request>& open_batch, Action action,
                                         absl::StatusOr<Response> (Client::*call)(const Request&)) {
  if (open_batch.locations.records.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(pipeline_.Drain());
  const Batch batch = SealBatch(open_batch);
  ASSIGN_OR_RETURN(const Response response, Retrying(destination_.retry(), [&] {
                     return (destination_.client().*call)(batch.request);
                   }));
  ReportResults(action, batch.locations, response.results());
  return absl::OkStatus();
}

void BatchWriter::ReportResults(Action action, const BatchLocations& locations,
                                const Results& results) {
  int64_t written_count = 0;
  int64_t existed_count = 0;
  for (int i = 0; i < results.size() && std::cmp_less(i, locations.records.size()); ++i) {
    const v1::WriteResult& result = results[i];
    const auto [file_index, ignore_failed_condition, line] = locations.records[i];
    if (!result.has_error()) {
      ++written_count;
      existed_count += result.existed() ? 1 : 0;
    } else if (!ignore_failed_condition || !IsFailedCondition(result.error())) {
      const std::string message =
          FormatFileError(locations.files[file_index], line, result.error().message());
      line > 0 ? reporter_.ReportRejectedLine(message) : reporter_.ReportRejectedFiles(message);
    }
  }
  reporter_.UpdateCounts([&](LoadCounts& counts) {
    counts.bytes = std::max(counts.bytes, locations.input_bytes);
    if (action == Action::kUpdate) counts.updated += written_count;
    if (action == Action::kDelete) counts.deleted += existed_count;
    if (action == Action::kUpsert) {
      counts.indexed += written_count;
      counts.replaced += existed_count;
    }
  });
}

}  // namespace fieldstone::indexer
