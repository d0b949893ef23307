#include "shard/replication/kafka_client.h"

#include <spdlog/spdlog.h>
#include <syslog.h>

#include <algorithm>
#include <array>
#include <future>
#include <map>
#include <string_view>
#include <thread>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"

namespace fieldstone::replication {
namespace {

using Properties = std::map<std::string, std::string>;
using Role = KafkaClient::Role;

// The user may override these. librdkafka's own defaults take minutes to abandon an unresponsive
// Kafka broker.
Properties GetDefaultProperties(Role role) {
  return {{"client.id", "fieldstone"},
          {"socket.timeout.ms", role == Role::kTransactionalProducer ? "10000" : "4000"},
          {"socket.connection.setup.timeout.ms", "3000"},
          {"socket.nagle.disable", "true"},
          {"reconnect.backoff.max.ms", "1000"},
          {"topic.metadata.refresh.interval.ms", "3000"},
          {"fetch.error.backoff.ms", "100"},
          // An empty value is not set. See FetchWaker.
          {"fetch.queue.backoff.ms", HasFetchQueueBackoff() ? "10" : ""},
          {"fetch.max.bytes", std::to_string(kMaxRecordBytes)},
          {"max.partition.fetch.bytes", "4194304"},
          {"compression.type", "lz4"},
          {"linger.ms", role == Role::kTransactionalProducer ? "1" : "0"},
          {"transaction.timeout.ms", "15000"}};
}

// Correctness depends on these, so the user may not set them.
Properties GetRequiredProperties(Role role, const std::string& transactional_id) {
  const bool transactional = role == Role::kTransactionalProducer;
  return {{"acks", "all"},
          {"enable.idempotence", transactional ? "true" : "false"},
          {"transactional.id", transactional_id},
          {"message.max.bytes", std::to_string(kMaxRecordBytes)},
          // The shard's WriteQueue bounds the producer's queue.
          {"queue.buffering.max.messages", "10000000"},
          {"queue.buffering.max.kbytes", "2147483647"},
          {"allow.auto.create.topics", "false"},
          {"isolation.level", "read_committed"},
          {"enable.auto.commit", "false"},
          {"enable.auto.offset.store", "false"},
          {"enable.partition.eof", "true"},
          {"auto.offset.reset", "error"},
          {"check.crcs", "true"},
          {"group.id", ""}};
}

// librdkafka's aliases of required properties.
constexpr std::array<std::string_view, 2> kRequiredPropertyAliases = {"request.required.acks",
                                                                      "auto.commit.enable"};

absl::Status ApplyProperties(rd_kafka_conf_t& configuration, const Properties& properties) {
  std::array<char, 512> error{};
  for (const auto& [name, value] : properties) {
    if (value.empty() || rd_kafka_conf_set(&configuration, name.c_str(), value.c_str(),
                                           error.data(), error.size()) == RD_KAFKA_CONF_OK)
      continue;
    return absl::InvalidArgumentError(
        absl::StrCat("the cluster file's kafka.client: ", error.data()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<KafkaClient>> KafkaClient::Create(
    const cluster::KafkaSettings& settings, Role role, const std::string& transactional_id,
    OnDelivery on_delivery) {
  const Properties required = GetRequiredProperties(role, transactional_id);
  for (const auto& [name, value] : settings.client) {
    if (!required.contains(name) && std::ranges::count(kRequiredPropertyAliases, name) == 0)
      continue;
    return absl::InvalidArgumentError(
        absl::StrCat("the cluster file's kafka.client sets ", name,
                     ", which Fieldstone must choose itself: remove it"));
  }
  KafkaHandle<rd_kafka_conf_t, rd_kafka_conf_destroy> configuration(rd_kafka_conf_new());
  for (const Properties& properties : {GetDefaultProperties(role), settings.client, required}) {
    RETURN_IF_ERROR(ApplyProperties(*configuration, properties));
  }

  std::unique_ptr<KafkaClient> client(new KafkaClient(std::move(on_delivery)));
  rd_kafka_conf_set_opaque(configuration.get(), client->callback_state_.get());
  rd_kafka_conf_set_log_cb(configuration.get(), &HandleLogLine);
  if (client->callback_state_->on_delivery) {
    rd_kafka_conf_set_dr_msg_cb(
        configuration.get(),
        [](rd_kafka_t* /*handle*/, const rd_kafka_message_t* message, void* self) {
          static_cast<CallbackState*>(self)->on_delivery(*message);
        });
  }
  std::array<char, 512> error{};
  client->handle_.reset(
      rd_kafka_new(role == Role::kConsumer ? RD_KAFKA_CONSUMER : RD_KAFKA_PRODUCER,
                   configuration.get(), error.data(), error.size()));
  if (client->handle_ == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat("the cluster file's kafka.client: ", error.data()));
  }
  std::ignore = configuration.release();  // The handle has taken it.
  return client;
}

// librdkafka 2.0.2 can hang forever while destroying a consumer whose topic has been deleted. Such
// a handle is leaked, so that the replica does not hang.
KafkaClient::~KafkaClient() {
  std::packaged_task<void()> destroy(
      [handle = std::move(handle_), callback_state = std::move(callback_state_)]() mutable {
        handle.reset();
      });
  const std::future<void> destroyed = destroy.get_future();
  std::thread(std::move(destroy)).detach();
  destroyed.wait_for(std::chrono::seconds(2));
}

absl::StatusOr<KafkaClient::TopicMetadata> KafkaClient::FetchTopicMetadata(
    const std::string& topic) const {
  constexpr int kTimeoutMilliseconds = 2000;
  const KafkaHandle<rd_kafka_topic_t, rd_kafka_topic_destroy> handle(
      rd_kafka_topic_new(get(), topic.c_str(), nullptr));
  const rd_kafka_metadata_t* raw_metadata = nullptr;
  rd_kafka_resp_err_t error = handle == nullptr
                                  ? rd_kafka_last_error()
                                  : rd_kafka_metadata(get(), /*all_topics=*/0, handle.get(),
                                                      &raw_metadata, kTimeoutMilliseconds);
  const KafkaHandle<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(raw_metadata);
  if (metadata != nullptr && metadata->topic_cnt == 1) {
    const rd_kafka_metadata_topic_t& found = *metadata->topics;
    if (found.err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return TopicMetadata{};
    if (found.partition_cnt > 0)
      return TopicMetadata{found.partition_cnt, found.partitions->replica_cnt};
    error = found.err;
  }
  return MakeError("look up the topic " + topic, error);
}

// A replica has several handles, and each retries several times a second. So their connection
// errors are saved for MakeError(), and lines are logged only if the user has set "debug".
void KafkaClient::HandleLogLine(const rd_kafka_t* handle, int level, const char* facility,
                                const char* line) {
  if (level == LOG_DEBUG) spdlog::info("librdkafka {}: {}", facility, line);
  if (level > LOG_ERR || std::string_view(facility) != "FAIL") return;
  std::string_view text = line;
  // Strips the prefix, such as "[thrd:k1:9092/bootstrap]: ", and the suffix, such as " (after 3ms
  // in state CONNECT)".
  if (const size_t thread_end = text.find("]: "); thread_end != std::string_view::npos)
    text.remove_prefix(thread_end + 3);
  auto& callback_state = *static_cast<CallbackState*>(rd_kafka_opaque(handle));
  const MutexLock lock(callback_state.mutex);
  callback_state.last_error = text.substr(0, text.find(" (after "));
  callback_state.last_error_time = Clock::now();
}

absl::Status KafkaClient::MakeError(const std::string& action, const std::string& cause) const {
  // librdkafka repeats an error every 30 seconds.
  constexpr std::chrono::seconds kErrorTtl{40};
  // A fatal error, such as being fenced, is the cause of any other failure.
  if (std::array<char, 256> fatal{};
      rd_kafka_fatal_error(get(), fatal.data(), fatal.size()) != RD_KAFKA_RESP_ERR_NO_ERROR) {
    return absl::UnavailableError(absl::StrCat("Kafka: cannot ", action, ": ", fatal.data()));
  }
  const MutexLock lock(callback_state_->mutex);
  const bool has_recent_error = !callback_state_->last_error.empty() &&
                                Clock::now() - callback_state_->last_error_time < kErrorTtl;
  return absl::UnavailableError(
      absl::StrCat("Kafka: cannot ", action, ": ", cause,
                   has_recent_error ? " (" + callback_state_->last_error + ")" : ""));
}

}  // namespace fieldstone::replication
