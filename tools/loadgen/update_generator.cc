#include "tools/loadgen/update_generator.h"

#include <algorithm>
#include <optional>

#include "common/base/limits.h"
#include "common/base/random_id.h"
#include "common/base/status_macros.h"
#include "common/shard_api/wire_conversion.h"
#include "indexer/formats/line_reader.h"
#include "indexer/formats/request_files.h"

namespace fieldstone::loadgen {

absl::StatusOr<std::vector<std::string>> ReadUpdates(const std::string& path) {
  ASSIGN_OR_RETURN(indexer::LineReader lines, indexer::LineReader::Open(path, kMaxDocumentBytes));
  std::vector<std::string> documents;
  while (true) {
    ASSIGN_OR_RETURN(const std::optional<indexer::Line> line, lines.Next());
    if (!line) break;
    if (line->too_long || !indexer::IsUtf8(line->text)) {
      return absl::InvalidArgumentError(indexer::FormatFileError(
          path, line->number, line->too_long ? "too long for a document" : "not UTF-8"));
    }
    documents.emplace_back(line->text);
  }
  if (documents.empty()) return absl::InvalidArgumentError(path + ": holds no documents");
  return documents;
}

UpdateGenerator::UpdateGenerator(Client& client, const UpdateOptions& options)
    : client_(client), options_(options), recorders_(kWriterCount) {
  for (LatencyRecorder& recorder : recorders_)
    writers_.emplace_back([this, &recorder] { RunWriter(recorder); });
}

UpdateGenerator::~UpdateGenerator() { Finish(); }

LoadReport UpdateGenerator::Finish() {
  {
    const MutexLock lock(mutex_);
    end_ = std::min(end_, std::chrono::steady_clock::now());
  }
  end_changed_.NotifyAll();
  writers_.clear();
  return LatencyRecorder::Summarize(recorders_, std::chrono::steady_clock::now() - start_);
}

void UpdateGenerator::RunWriter(LatencyRecorder& recorder) {
  while (true) {
    const uint64_t batch = next_batch_.fetch_add(1, std::memory_order_relaxed);
    const TimePoint due_time =
        AddSeconds(start_, static_cast<double>(batch) * options_.batch_size / options_.rate);
    if (!WaitUntilDue(due_time)) return;
    const absl::Status status = SendBatch(batch);
    recorder.Record(status, std::chrono::steady_clock::now() - due_time);
  }
}

bool UpdateGenerator::WaitUntilDue(TimePoint due_time) {
  const MutexLock lock(mutex_);
  const bool is_after_end = end_changed_.WaitUntil(
      mutex_, due_time, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return due_time > end_; });
  return !is_after_end && std::chrono::steady_clock::now() - kGracePeriod < end_;
}

absl::Status UpdateGenerator::SendBatch(uint64_t batch) {
  v1::UpsertDocumentsRequest request;
  request.set_collection(options_.collection);
  request.set_request_id(GenerateRandomName());
  for (uint64_t i = batch * options_.batch_size; i < (batch + 1) * options_.batch_size; ++i) {
    request.add_documents()->set_json(options_.documents[i % options_.documents.size()]);
  }
  ASSIGN_OR_RETURN(const v1::UpsertDocumentsResponse response, client_.UpsertDocuments(request));
  for (const v1::WriteResult& result : response.results()) {
    if (result.has_error()) return UnpackError(result.error());
  }
  return absl::OkStatus();
}

}  // namespace fieldstone::loadgen
