#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/limits.h"
#include "common/config/cluster_file.h"

namespace fieldstone::replication {

enum class IfMissing : uint8_t { kCreate, kFail };

// The Kafka topics that one shard's replicas use. Each has one partition. Thread-safe.
class Topics {
 public:
  Topics(cluster::KafkaSettings settings, int shard_number);

  // Validates `topic`, which is `log` or `catalog`, reads its size limit, and returns its tombstone
  // retention. Returns FAILED_PRECONDITION, with the remedy, if it has a setting under which writes
  // could be lost, or is missing and `if_missing` is kFail.
  absl::StatusOr<std::chrono::milliseconds> PrepareTopic(const std::string& topic,
                                                         IfMissing if_missing,
                                                         const std::stop_token& stop) const;

  // The largest record value that `topic` accepts, as of its last PrepareTopic().
  size_t GetMaxValueBytes(const std::string& topic) const { return GetLimit(topic); }
  // `kafka`, with a batch.size at which the record batches of a producer fit `log`.
  cluster::KafkaSettings GetProducerSettings() const;

  cluster::KafkaSettings kafka;
  // The name of the shard's topic, which is also its writers' transactional id.
  std::string log;
  // The name of the topic that all shards share.
  std::string catalog;

 private:
  struct MaxValueBytes {
    std::atomic<size_t> log = kMaxDocumentBytes;
    std::atomic<size_t> catalog = kMaxDocumentBytes;
  };

  std::atomic<size_t>& GetLimit(const std::string& topic) const {
    return topic == log ? max_value_bytes_->log : max_value_bytes_->catalog;
  }

  std::shared_ptr<MaxValueBytes> max_value_bytes_ = std::make_shared<MaxValueBytes>();
};

}  // namespace fieldstone::replication
