#include "shard/replication/topic_admin.h"

#include <array>
#include <span>

#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "common/base/status_macros.h"

namespace fieldstone::replication {
namespace {

constexpr int kAdminTimeoutMilliseconds = 3000;

}  // namespace

absl::Status TopicAdmin::Create(int replication_factor, const TopicSettings& settings,
                                Mode mode) const {
  const std::string action = "make the topic " + topic_;
  std::array<char, 256> error{};
  const KafkaHandle<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> topic(rd_kafka_NewTopic_new(
      topic_.c_str(), /*num_partitions=*/1, replication_factor, error.data(), error.size()));
  if (topic == nullptr) return client_.MakeError(action, error.data());
  for (const auto& [name, value] : settings)
    rd_kafka_NewTopic_set_config(topic.get(), name.c_str(), value.c_str());
  ASSIGN_OR_RETURN(const Event event, SendRequest(action, mode, [&](auto* options, auto* queue) {
                     rd_kafka_NewTopic_t* element = topic.get();
                     rd_kafka_CreateTopics(client_.get(), &element, 1, options, queue);
                   }));
  size_t count = 0;
  const rd_kafka_topic_result_t* const result =
      *rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(event.get()), &count);
  const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
  if (code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) return absl::OkStatus();
  if (code != RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR)
    return ConvertResult(action, code, rd_kafka_topic_result_error_string(result));
  return client_.MakeError(action, absl::StrCat("fewer than ", replication_factor,
                                                " Kafka brokers are up; start more, or lower "
                                                "kafka.replication_factor in the cluster file"));
}

absl::StatusOr<TopicAdmin::Description> TopicAdmin::Describe() const {
  const std::string action = "read the settings of the topic " + topic_;
  const ConfigResource resource = MakeTopicResource(topic_);
  ASSIGN_OR_RETURN(const Event event,
                   SendRequest(action, Mode::kApply, [&](auto* options, auto* queue) {
                     rd_kafka_ConfigResource_t* element = resource.get();
                     rd_kafka_DescribeConfigs(client_.get(), &element, 1, options, queue);
                   }));
  size_t count = 0;
  const rd_kafka_ConfigResource_t* const described = *rd_kafka_DescribeConfigs_result_resources(
      rd_kafka_event_DescribeConfigs_result(event.get()), &count);
  if (const auto code = rd_kafka_ConfigResource_error(described);
      code != RD_KAFKA_RESP_ERR_NO_ERROR)
    return client_.MakeError(action, code);
  const rd_kafka_ConfigEntry_t** const entries = rd_kafka_ConfigResource_configs(described, &count);
  Description description;
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    const bool is_override =
        rd_kafka_ConfigEntry_source(entry) == RD_KAFKA_CONFIG_SOURCE_DYNAMIC_TOPIC_CONFIG;
    if (const char* value = rd_kafka_ConfigEntry_value(entry)) {
      description.effective[rd_kafka_ConfigEntry_name(entry)] = value;
      if (is_override) description.overrides[rd_kafka_ConfigEntry_name(entry)] = value;
    } else if (is_override) {
      description.has_hidden_override = true;
    }
  }
  return description;
}

absl::Status TopicAdmin::ReplaceOverrides(const TopicSettings& overrides) const {
  const std::string action = "change the settings of the topic " + topic_;
  const ConfigResource resource = MakeTopicResource(topic_);
  for (const auto& [name, value] : overrides)
    rd_kafka_ConfigResource_set_config(resource.get(), name.c_str(), value.c_str());
  ASSIGN_OR_RETURN(const Event event,
                   SendRequest(action, Mode::kApply, [&](auto* options, auto* queue) {
                     rd_kafka_ConfigResource_t* element = resource.get();
                     rd_kafka_AlterConfigs(client_.get(), &element, 1, options, queue);
                   }));
  size_t count = 0;
  const rd_kafka_ConfigResource_t* const altered = *rd_kafka_AlterConfigs_result_resources(
      rd_kafka_event_AlterConfigs_result(event.get()), &count);
  const rd_kafka_resp_err_t code = rd_kafka_ConfigResource_error(altered);
  absl::Status status = ConvertResult(action, code, rd_kafka_ConfigResource_error_string(altered));
  if (code != RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) return status;
  return WithCode(status, absl::StatusCode::kPermissionDenied);
}

absl::StatusOr<TopicAdmin::Event> TopicAdmin::SendRequest(const std::string& action, Mode mode,
                                                          Sender send) const {
  const KafkaHandle<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options(
      rd_kafka_AdminOptions_new(client_.get(), RD_KAFKA_ADMIN_OP_ANY));
  rd_kafka_AdminOptions_set_request_timeout(options.get(), 2 * kAdminTimeoutMilliseconds, nullptr,
                                            0);
  rd_kafka_AdminOptions_set_operation_timeout(options.get(), kAdminTimeoutMilliseconds, nullptr, 0);
  rd_kafka_AdminOptions_set_validate_only(options.get(), mode == Mode::kValidateOnly ? 1 : 0,
                                          nullptr, 0);
  const KafkaHandle<rd_kafka_queue_t, rd_kafka_queue_destroy> queue(
      rd_kafka_queue_new(client_.get()));
  send(options.get(), queue.get());
  while (!stop_.stop_requested()) {
    Event event(rd_kafka_queue_poll(queue.get(), kPollMilliseconds));
    if (event == nullptr) continue;
    if (rd_kafka_event_error(event.get()) == RD_KAFKA_RESP_ERR_NO_ERROR) return event;
    return client_.MakeError(action, rd_kafka_event_error_string(event.get()));
  }
  return absl::CancelledError();
}

absl::Status TopicAdmin::ConvertResult(const std::string& action, rd_kafka_resp_err_t code,
                                       const char* detail) const {
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return absl::OkStatus();
  absl::Status status =
      client_.MakeError(action, detail != nullptr ? detail : rd_kafka_err2str(code));
  const bool rejected = code == RD_KAFKA_RESP_ERR_POLICY_VIOLATION ||
                        code == RD_KAFKA_RESP_ERR_INVALID_CONFIG ||
                        code == RD_KAFKA_RESP_ERR_INVALID_REQUEST;
  return rejected ? WithCode(status, absl::StatusCode::kInvalidArgument) : status;
}

}  // namespace fieldstone::replication
