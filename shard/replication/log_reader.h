#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shard/replication/fetch_waker.h"
#include "shard/replication/kafka_client.h"
#include "shard/replication/record.h"

namespace fieldstone::replication {

// Reads the committed records of a topic in order, across Kafka restarts and leader elections. Not
// thread-safe.
class LogReader {
 public:
  static absl::StatusOr<std::unique_ptr<LogReader>> Open(const cluster::KafkaSettings& kafka,
                                                         const std::string& topic, int64_t offset);
  ~LogReader();

  // Returns up to a few megabytes of records, which are valid until the next call, or none after a
  // short wait. Skips records that are not Fieldstone's. Returns OUT_OF_RANGE if the topic lacks
  // the offset. After any error the reader must be discarded.
  absl::StatusOr<std::span<const Record>> Next();

  // Discards what has been fetched, and continues from `offset`.
  absl::Status Seek(int64_t offset);

  // Whether it has been at the topic's end since the last Seek().
  bool reached_end() const { return reached_end_; }
  // The Kafka broker that sent the last record.
  int32_t broker_id() const { return broker_id_; }

 private:
  LogReader(std::unique_ptr<KafkaClient> client, std::string topic_name)
      : client_(std::move(client)),
        topic_name_(std::move(topic_name)),
        fetch_waker_(*client_, topic_name_) {}

  absl::Status AddMessage(const rd_kafka_message_t& message);

  const std::unique_ptr<KafkaClient> client_;
  const std::string topic_name_;
  FetchWaker fetch_waker_;
  KafkaHandle<rd_kafka_topic_t, rd_kafka_topic_destroy> topic_;
  std::vector<KafkaHandle<rd_kafka_message_t, rd_kafka_message_destroy>> messages_;
  std::vector<Record> records_;
  bool reached_end_ = false;
  int32_t broker_id_ = -1;
  // Whether the last batch was full, so that the fetch queue may have reached its limit.
  bool has_backlog_ = false;
};

}  // namespace fieldstone::replication
