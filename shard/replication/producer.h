#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "shard/replication/kafka_client.h"
#include "shard/replication/record.h"

namespace fieldstone::replication {

// Appends records to topics. After an error the records may or may not have been written, and the
// producer must be discarded. Not thread-safe.
class Producer {
 public:
  // Polled while waiting for Kafka. An error ends the wait, and is returned.
  using CancellationCheck = std::function<absl::Status()>;

  static absl::StatusOr<std::unique_ptr<Producer>> Open(const cluster::KafkaSettings& kafka);
  // Fences all earlier producers of `transactional_id`, so that they can commit nothing more. The
  // records between two commits of the result are then written atomically.
  static absl::StatusOr<std::unique_ptr<Producer>> OpenTransactional(
      const cluster::KafkaSettings& kafka, const std::string& transactional_id,
      const CancellationCheck& check_cancelled);
  ~Producer();

  // Copies `record`.
  absl::Status Add(const std::string& topic, const Record& record);
  // Returns once all that was added is durable, with the offset of the last record.
  absl::StatusOr<int64_t> Commit(const CancellationCheck& check_cancelled);

  // Whether Kafka has refused a record batch as too large for its topic.
  bool ExceededSizeLimit();

  // Returns a check that fails after `timeout`, or once `stop` is requested.
  CancellationCheck MakeTimeoutCheck(Clock::duration timeout, std::stop_token stop) const;

 private:
  Producer() = default;

  absl::Status Connect(const cluster::KafkaSettings& kafka, const std::string& transactional_id);
  // Repeats a resumable call of the transactional API until it is done.
  absl::Status RetryUntilDone(const char* action, rd_kafka_error_t* (*call)(rd_kafka_t*, int),
                              const CancellationCheck& check_cancelled);

  bool transactional_ = false;
  bool in_transaction_ = false;
  std::string last_topic_;
  // From delivery reports.
  int64_t last_offset_ = 0;
  rd_kafka_resp_err_t delivery_error_ = RD_KAFKA_RESP_ERR_NO_ERROR;
  bool exceeded_size_limit_ = false;
  std::unique_ptr<KafkaClient> client_;
};

}  // namespace fieldstone::replication
