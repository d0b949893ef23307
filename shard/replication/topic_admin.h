#pragma once

#include <cstdint>
#include <map>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "shard/replication/kafka_client.h"

namespace fieldstone::replication {

// Kafka's topic-level configuration, by name.
using TopicSettings = std::map<std::string, std::string>;

// Blocking calls of Kafka's admin API for one topic. They return INVALID_ARGUMENT if Kafka rejects
// a setting, PERMISSION_DENIED if the client lacks the ACL to alter settings, CANCELLED once `stop`
// is requested, and otherwise UNAVAILABLE.
class TopicAdmin {
 public:
  enum class Mode : uint8_t { kApply, kValidateOnly };

  struct Description {
    // Every setting that the service reports. Not all services report all of Kafka's.
    TopicSettings effective;
    // Those that are set on the topic itself, rather than inherited from the broker.
    TopicSettings overrides;
    // Whether the service withheld the value of an override, which `overrides` then lacks.
    bool has_hidden_override = false;
  };

  // `client` and `topic` must outlive this.
  TopicAdmin(const KafkaClient& client, const std::string& topic, std::stop_token stop)
      : client_(client), topic_(topic), stop_(std::move(stop)) {}

  const std::string& topic() const { return topic_; }

  // Creates it with one partition. Succeeds if it already exists.
  absl::Status Create(int replication_factor, const TopicSettings& settings, Mode mode) const;
  absl::StatusOr<Description> Describe() const;
  // Every setting that is not in `overrides` reverts to the broker's default. librdkafka 2.0.2 has
  // no incremental form of this call.
  absl::Status ReplaceOverrides(const TopicSettings& overrides) const;

 private:
  using Event = KafkaHandle<rd_kafka_event_t, rd_kafka_event_destroy>;
  using Sender = absl::FunctionRef<void(const rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>;

  absl::StatusOr<Event> SendRequest(const std::string& action, Mode mode, Sender send) const;
  absl::Status ConvertResult(const std::string& action, rd_kafka_resp_err_t code,
                             const char* detail) const;

  const KafkaClient& client_;
  const std::string& topic_;
  const std::stop_token stop_;
};

}  // namespace fieldstone::replication
