#include "shard/replication/verifying_log_reader.h"

#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/hash.h"
#include "common/base/status_macros.h"
#include "shard/replication/watermark.h"

namespace fieldstone::replication {
namespace {

// Replicas probe a shard's topic twice a second, and a Kafka broker takes longer to restart.
constexpr std::chrono::seconds kMaxBatchInterval{2};
// A topic that has grown back to exactly its old length delivers no batch.
constexpr std::chrono::seconds kIdleVerificationInterval{10};

uint64_t HashRecord(const Record& record) {
  return StableHash(
      absl::StrCat(record.timestamp_ms, " ", record.sequence, " ", std::string(record.key)));
}

// Whether it is part of a transaction that begins with a marker.
bool IsWriteRecord(const Record& record) {
  return record.sequence != 0 || record.kind() == Record::Kind::kCatalog ||
         record.kind() == Record::Kind::kTransactionMarker;
}

}  // namespace

absl::Status MakeLostLogError(const std::string& topic, const char* symptom) {
  return absl::FailedPreconditionError(
      absl::StrCat("the Kafka topic ", topic, " ", symptom,
                   ": the replica keeps its documents and takes no writes; see \"If Kafka loses "
                   "data\" in docs/cluster.md"));
}

absl::StatusOr<std::unique_ptr<VerifyingLogReader>> VerifyingLogReader::Open(
    const cluster::KafkaSettings& kafka, const std::string& topic, int64_t offset,
    std::optional<storage::v1::LogCheckpoint> checkpoint) {
  ASSIGN_OR_RETURN(auto reader,
                   LogReader::Open(kafka, topic, checkpoint ? checkpoint->offset() : offset));
  return std::unique_ptr<VerifyingLogReader>(
      new VerifyingLogReader(std::move(reader), topic, std::move(checkpoint)));
}

VerifyingLogReader::VerifyingLogReader(std::unique_ptr<LogReader> reader, std::string topic,
                                       std::optional<storage::v1::LogCheckpoint> checkpoint)
    : reader_(std::move(reader)),
      topic_(std::move(topic)),
      checkpoint_(std::move(checkpoint)),
      state_(checkpoint_ ? State::kVerifying : State::kResuming) {}

absl::StatusOr<std::span<const Record>> VerifyingLogReader::Next(const std::stop_token& stop) {
  constexpr std::span<const Record> kNoRecords;
  ASSIGN_OR_RETURN(std::span<const Record> records, reader_->Next());
  if (state_ == State::kStreaming && MayBeTruncatedBefore(records)) {
    RETURN_IF_ERROR(SeekTo(checkpoint_->offset(), State::kVerifying));
    return kNoRecords;
  }
  if (records.empty()) {
    if (state_ != State::kVerifying || !reader_->reached_end()) return kNoRecords;
    return absl::OutOfRangeError(absl::StrCat("the Kafka topic ", topic_,
                                              " has lost records: it ends before offset ",
                                              checkpoint_->offset()));
  }
  if (state_ == State::kVerifying) {
    if (records.front().offset != checkpoint_->offset()) {
      RETURN_IF_ERROR(VerifyByTransactionMarker(stop));
      RETURN_IF_ERROR(SeekTo(checkpoint_->offset() + 1, State::kResuming));
      return kNoRecords;
    }
    if (HashRecord(records.front()) != checkpoint_->fingerprint())
      return MakeTruncationError(checkpoint_->offset());
    records = records.subspan(1);
  }
  state_ = State::kStreaming;
  last_batch_time_ = Clock::now();
  last_broker_id_ = reader_->broker_id();
  AdvanceCheckpoint(records);
  return records;
}

bool VerifyingLogReader::MayBeTruncatedBefore(std::span<const Record> records) const {
  const Clock::duration interval = Clock::now() - last_batch_time_;
  if (records.empty()) return interval > kIdleVerificationInterval;
  return interval > kMaxBatchInterval || reader_->broker_id() != last_broker_id_;
}

absl::Status VerifyingLogReader::SeekTo(int64_t offset, State state) {
  state_ = state;
  return reader_->Seek(offset);
}

absl::Status VerifyingLogReader::VerifyByTransactionMarker(const std::stop_token& stop) {
  const storage::v1::LogCheckpoint& checkpoint = *checkpoint_;
  // Logs of earlier releases have no markers.
  bool found_marker = checkpoint.writer_id() == 0;
  RETURN_IF_ERROR(
      reader_->Seek(found_marker ? checkpoint.write_offset() : checkpoint.marker_offset()));
  for (int64_t offset = 0; !found_marker || offset <= checkpoint.offset();) {
    if (stop.stop_requested()) return MakeShutdownError();
    if (reader_->reached_end())
      return found_marker ? absl::OkStatus() : MakeTruncationError(checkpoint.marker_offset());
    ASSIGN_OR_RETURN(const std::span<const Record> records, reader_->Next());
    for (const Record& record : records) {
      offset = record.offset;
      // The consumed records in this range held no writes, so this one would be skipped.
      if (IsWriteRecord(record) && offset > checkpoint.write_offset() &&
          offset <= checkpoint.offset()) {
        return MakeTruncationError(offset);
      }
      found_marker |= record.kind() == Record::Kind::kTransactionMarker &&
                      record.number() == checkpoint.writer_id();
    }
  }
  return absl::OkStatus();
}

void VerifyingLogReader::AdvanceCheckpoint(std::span<const Record> records) {
  if (records.empty()) return;
  if (!checkpoint_) {
    // Writes before the first offset were consumed without a checkpoint.
    checkpoint_.emplace().set_write_offset(records.front().offset);
  }
  for (const Record& record : records) {
    if (IsWriteRecord(record)) checkpoint_->set_write_offset(record.offset);
    if (record.kind() != Record::Kind::kTransactionMarker) continue;
    checkpoint_->set_writer_id(record.number());
    checkpoint_->set_marker_offset(record.offset);
  }
  checkpoint_->set_offset(records.back().offset);
  checkpoint_->set_fingerprint(HashRecord(records.back()));
}

absl::Status VerifyingLogReader::MakeTruncationError(int64_t offset) const {
  return absl::DataLossError(absl::StrCat("offset ", offset, " of the Kafka topic ", topic_,
                                          " no longer holds what this replica read there"));
}

}  // namespace fieldstone::replication
