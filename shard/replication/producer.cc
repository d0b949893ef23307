#include "shard/replication/producer.h"

#include <array>
#include <utility>

#include "common/base/status_macros.h"
#include "shard/replication/watermark.h"

namespace fieldstone::replication {
namespace {

using KafkaError = KafkaHandle<rd_kafka_error_t, rd_kafka_error_destroy>;

}  // namespace

absl::StatusOr<std::unique_ptr<Producer>> Producer::Open(const cluster::KafkaSettings& kafka) {
  std::unique_ptr<Producer> producer(new Producer());
  RETURN_IF_ERROR(producer->Connect(kafka, ""));
  return producer;
}

absl::StatusOr<std::unique_ptr<Producer>> Producer::OpenTransactional(
    const cluster::KafkaSettings& kafka, const std::string& transactional_id,
    const CancellationCheck& check_cancelled) {
  std::unique_ptr<Producer> producer(new Producer());
  RETURN_IF_ERROR(producer->Connect(kafka, transactional_id));
  RETURN_IF_ERROR(producer->RetryUntilDone("become the shard's writer", rd_kafka_init_transactions,
                                           check_cancelled));
  return producer;
}

Producer::~Producer() {
  if (client_ == nullptr) return;
  rd_kafka_purge(client_->get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT |
                                     RD_KAFKA_PURGE_F_NON_BLOCKING);
}

absl::Status Producer::Connect(const cluster::KafkaSettings& kafka,
                               const std::string& transactional_id) {
  transactional_ = !transactional_id.empty();
  const auto on_delivery = [this](const rd_kafka_message_t& message) {
    if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR) {
      delivery_error_ = message.err;
      exceeded_size_limit_ |= message.err == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE;
    } else if (last_topic_ == rd_kafka_topic_name(message.rkt)) {
      last_offset_ = message.offset;
    }
  };
  ASSIGN_OR_RETURN(client_,
                   KafkaClient::Create(kafka,
                                       transactional_ ? KafkaClient::Role::kTransactionalProducer
                                                      : KafkaClient::Role::kProducer,
                                       transactional_id, on_delivery));
  return absl::OkStatus();
}

absl::Status Producer::Add(const std::string& topic, const Record& record) {
  if (transactional_ && !std::exchange(in_transaction_, true)) {
    if (const KafkaError error{rd_kafka_begin_transaction(client_->get())}) {
      return client_->MakeError("write to " + topic, rd_kafka_error_string(error.get()));
    }
  }
  const std::string header = record.EncodeHeader();
  // librdkafka copies what these point to.
  const auto make_bytes_field = [](rd_kafka_vtype_t type, std::string_view bytes) {
    return rd_kafka_vu_t{type, {.mem = {const_cast<char*>(bytes.data()), bytes.size()}}};
  };
  const std::array<rd_kafka_vu_t, 6> parts = {{
      {RD_KAFKA_VTYPE_TOPIC, {.cstr = topic.c_str()}},
      {RD_KAFKA_VTYPE_PARTITION, {.i32 = 0}},
      {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
      {RD_KAFKA_VTYPE_HEADER, {.header = {Record::kHeaderName, header.data(), std::ssize(header)}}},
      make_bytes_field(RD_KAFKA_VTYPE_KEY, record.key),
      make_bytes_field(RD_KAFKA_VTYPE_VALUE, record.value.value_or(std::string_view())),
  }};
  const KafkaError error{rd_kafka_produceva(client_->get(), parts.data(), parts.size())};
  if (error != nullptr)
    return client_->MakeError("write to " + topic, rd_kafka_error_string(error.get()));
  // Otherwise librdkafka takes up to a second to look up the topic's leader.
  if (topic != last_topic_) client_->FetchTopicMetadata(last_topic_ = topic).status().IgnoreError();
  return absl::OkStatus();
}

absl::StatusOr<int64_t> Producer::Commit(const CancellationCheck& check_cancelled) {
  // Offsets come only with delivery reports, which this serves.
  last_offset_ = -1;
  while (rd_kafka_flush(client_->get(), kPollMilliseconds) != RD_KAFKA_RESP_ERR_NO_ERROR &&
         delivery_error_ == RD_KAFKA_RESP_ERR_NO_ERROR) {
    RETURN_IF_ERROR(check_cancelled());
  }
  if (delivery_error_ != RD_KAFKA_RESP_ERR_NO_ERROR)
    return client_->MakeError("write to " + last_topic_, delivery_error_);
  // Kafka returns no offset for a retry of a batch that it stored long ago.
  if (last_offset_ < 0) return client_->MakeError("write to " + last_topic_, "it gave no offset");
  if (std::exchange(in_transaction_, false))
    RETURN_IF_ERROR(RetryUntilDone("commit a write", rd_kafka_commit_transaction, check_cancelled));
  return last_offset_;
}

bool Producer::ExceededSizeLimit() {
  rd_kafka_poll(client_->get(), 0);  // Serves pending delivery reports.
  return exceeded_size_limit_;
}

Producer::CancellationCheck Producer::MakeTimeoutCheck(Clock::duration timeout,
                                                       std::stop_token stop) const {
  return [this, deadline = Clock::now() + timeout, stop = std::move(stop)] {
    if (stop.stop_requested()) return MakeShutdownError();
    return Clock::now() < deadline ? absl::OkStatus()
                                   : client_->MakeError("write to " + last_topic_, "no answer");
  };
}

absl::Status Producer::RetryUntilDone(const char* action,
                                      rd_kafka_error_t* (*call)(rd_kafka_t*, int),
                                      const CancellationCheck& check_cancelled) {
  while (const KafkaError error{call(client_->get(), 5 * kPollMilliseconds)}) {
    if (rd_kafka_error_is_retriable(error.get()) == 0)
      return client_->MakeError(action, rd_kafka_error_string(error.get()));
    RETURN_IF_ERROR(check_cancelled());
  }
  return absl::OkStatus();
}

}  // namespace fieldstone::replication
