#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "shard/replication/topic_admin.h"

// Which settings Fieldstone's topics are created with, and which they must have. `configured` is
// the cluster file's kafka.topic.
namespace fieldstone::replication {

// What a topic's settings imply for its readers and writers.
struct TopicLimits {
  std::chrono::milliseconds tombstone_retention{0};
  // Of one record's value, after room for its key and Kafka's framing.
  size_t max_value_bytes = 0;
};

// Returns FAILED_PRECONDITION, with the remedy, if the topic could lose writes under `settings`.
// An absent setting is accepted; a limit that is absent is taken to be Apache Kafka's default.
absl::StatusOr<TopicLimits> CheckTopicSettings(const std::string& topic, int replication_factor,
                                               const TopicSettings& settings);

// Creates the topic with `configured` and Fieldstone's defaults for the rest. A default that the
// service rejects is replaced by a weaker one, or omitted.
absl::Status CreateTopic(const TopicAdmin& admin, int replication_factor,
                         const TopicSettings& configured);

// Adds the settings that bound how long deleted documents stay in Kafka to a topic that inherits
// longer ones from the broker. If that is not possible, logs a warning once per process.
void BoundCompactionLag(const TopicAdmin& admin, const TopicAdmin::Description& description,
                        const TopicSettings& configured);

}  // namespace fieldstone::replication
