#include "shard/replication/topics.h"

#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "shard/replication/kafka_client.h"
#include "shard/replication/topic_admin.h"
#include "shard/replication/topic_settings.h"

namespace fieldstone::replication {

Topics::Topics(cluster::KafkaSettings settings, int shard_number)
    : kafka(std::move(settings)),
      log(absl::StrCat(kafka.prefix, "-shard-", shard_number)),
      catalog(absl::StrCat(kafka.prefix, "-catalog")) {}

absl::StatusOr<std::chrono::milliseconds> Topics::PrepareTopic(const std::string& topic,
                                                               IfMissing if_missing,
                                                               const std::stop_token& stop) const {
  constexpr int kDefaultReplicationFactor = 3;
  ASSIGN_OR_RETURN(const auto client, KafkaClient::Create(kafka, KafkaClient::Role::kProducer));
  const TopicAdmin admin(*client, topic, stop);
  ASSIGN_OR_RETURN(KafkaClient::TopicMetadata metadata, client->FetchTopicMetadata(topic));
  if (metadata.partition_count == 0) {
    if (if_missing == IfMissing::kFail) {
      return absl::FailedPreconditionError(absl::StrCat(
          "the Kafka topic ", topic,
          ", which this replica has followed, is gone: check kafka.client in the cluster file"));
    }
    const int replication_factor =
        kafka.replication_factor > 0 ? kafka.replication_factor : kDefaultReplicationFactor;
    RETURN_IF_ERROR(CreateTopic(admin, replication_factor, kafka.topic));
    ASSIGN_OR_RETURN(metadata, client->FetchTopicMetadata(topic));
    if (metadata.partition_count == 0)
      return client->MakeError("use the topic " + topic, "it is still being made");
  }
  if (metadata.partition_count != 1) {
    return absl::FailedPreconditionError(absl::StrCat("the Kafka topic ", topic, " has ",
                                                      metadata.partition_count,
                                                      " partitions: it must have one"));
  }
  ASSIGN_OR_RETURN(const TopicAdmin::Description description, admin.Describe());
  // The cluster file supplies the settings that the service does not report.
  TopicSettings settings = description.effective;
  settings.insert(kafka.topic.begin(), kafka.topic.end());
  ASSIGN_OR_RETURN(const TopicLimits limits,
                   CheckTopicSettings(topic, metadata.replication_factor, settings));
  GetLimit(topic) = limits.max_value_bytes;
  BoundCompactionLag(admin, description, kafka.topic);
  return limits.tombstone_retention;
}

cluster::KafkaSettings Topics::GetProducerSettings() const {
  cluster::KafkaSettings settings = kafka;
  // The initial value is librdkafka's default.
  std::string& batch_size = settings.client.try_emplace("batch.size", "1000000").first->second;
  if (size_t bytes = 0; absl::SimpleAtoi(batch_size, &bytes) && bytes > GetMaxValueBytes(log))
    batch_size = std::to_string(GetMaxValueBytes(log));
  return settings;
}

}  // namespace fieldstone::replication
