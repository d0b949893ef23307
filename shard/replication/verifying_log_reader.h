#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/deadline.h"
#include "fieldstone/storage/v1/log.pb.h"
#include "shard/replication/log_reader.h"

namespace fieldstone::replication {

// A LogReader that detects a topic that was truncated and has grown again.
//
// Truncation removes a suffix, so everything consumed is intact if the last consumed record is.
// The reader fetches that record again when it opens, and after any pause in which Kafka could
// have restarted or elected a leader. If compaction has removed the record, it looks for the last
// transaction marker that it consumed, or a later one of the same writer. Compaction retains one of
// those; after a truncation the writer's transactions fail, and its successor has another id.
class VerifyingLogReader {
 public:
  // Resumes after `checkpoint`. Without one, starts at `offset` and trusts what precedes it.
  static absl::StatusOr<std::unique_ptr<VerifyingLogReader>> Open(
      const cluster::KafkaSettings& kafka, const std::string& topic, int64_t offset,
      std::optional<storage::v1::LogCheckpoint> checkpoint);

  // As LogReader::Next(). DATA_LOSS if the topic is proven to differ from what has been consumed.
  // OUT_OF_RANGE if it ends too early, which a stale Kafka broker can also report.
  absl::StatusOr<std::span<const Record>> Next(const std::stop_token& stop);

  // Covers every record that Next() has returned. Empty if there has never been one.
  const std::optional<storage::v1::LogCheckpoint>& checkpoint() const { return checkpoint_; }
  // Whether it is at or has passed the topic's end, with the checkpoint verified.
  bool reached_end() const { return state_ != State::kVerifying && reader_->reached_end(); }

 private:
  enum class State : uint8_t {
    // The next record should be the checkpoint's.
    kVerifying,
    // The checkpoint was just verified, or there is none, so the next batch is accepted.
    kResuming,
    kStreaming,
  };

  VerifyingLogReader(std::unique_ptr<LogReader> reader, std::string topic,
                     std::optional<storage::v1::LogCheckpoint> checkpoint);

  // Whether the topic may have been truncated between the previous batch and `records`.
  bool MayBeTruncatedBefore(std::span<const Record> records) const;
  absl::Status SeekTo(int64_t offset, State state);
  // For a checkpoint whose record is absent. Moves `reader_`.
  absl::Status VerifyByTransactionMarker(const std::stop_token& stop);
  void AdvanceCheckpoint(std::span<const Record> records);
  absl::Status MakeTruncationError(int64_t offset) const;

  const std::unique_ptr<LogReader> reader_;
  const std::string topic_;
  std::optional<storage::v1::LogCheckpoint> checkpoint_;
  State state_;
  // When, and from which Kafka broker, the last non-empty batch arrived.
  Deadline last_batch_time_;
  int32_t last_broker_id_ = -1;
};

// Returns a FAILED_PRECONDITION error that names `topic`, its `symptom` and the recovery procedure.
absl::Status MakeLostLogError(const std::string& topic, const char* symptom);

// MakeLostLogError() for a truncated topic.
inline absl::Status MakeTruncatedLogError(const std::string& topic) {
  return MakeLostLogError(topic, "has lost records that this replica has applied");
}

}  // namespace fieldstone::replication
