#include "shard/replication/log_reader.h"

#include <spdlog/spdlog.h>

#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"

namespace fieldstone::replication {
namespace {

std::string_view ToStringView(const void* data, size_t size) {
  return {static_cast<const char*>(data), size};
}

std::string_view GetRecordHeader(const rd_kafka_message_t& message) {
  rd_kafka_headers_t* headers = nullptr;
  const void* data = nullptr;
  size_t size = 0;
  if (rd_kafka_message_headers(&message, &headers) == RD_KAFKA_RESP_ERR_NO_ERROR) {
    rd_kafka_header_get_last(headers, Record::kHeaderName, &data, &size);
  }
  return ToStringView(data, size);
}

}  // namespace

// Uses librdkafka's simple consumer, which unlike a consumer group needs no coordinator or group
// ACL.
absl::StatusOr<std::unique_ptr<LogReader>> LogReader::Open(const cluster::KafkaSettings& kafka,
                                                           const std::string& topic,
                                                           int64_t offset) {
  ASSIGN_OR_RETURN(auto client, KafkaClient::Create(kafka, KafkaClient::Role::kConsumer));
  std::unique_ptr<LogReader> reader(new LogReader(std::move(client), topic));
  KafkaHandle<rd_kafka_topic_t, rd_kafka_topic_destroy> handle(
      rd_kafka_topic_new(reader->client_->get(), topic.c_str(), nullptr));
  if (handle == nullptr || rd_kafka_consume_start(handle.get(), /*partition=*/0, offset) != 0) {
    return reader->client_->MakeError("read " + topic, rd_kafka_last_error());
  }
  reader->topic_ = std::move(handle);
  return reader;
}

LogReader::~LogReader() {
  messages_.clear();
  if (topic_ != nullptr) rd_kafka_consume_stop(topic_.get(), /*partition=*/0);
}

absl::StatusOr<std::span<const Record>> LogReader::Next() {
  constexpr size_t kBatchBytes = 4 << 20;
  constexpr size_t kBytesPerRecord = 128;
  if (std::exchange(has_backlog_, false)) fetch_waker_.Wake(broker_id_);
  records_.clear();
  messages_.clear();
  rd_kafka_poll(client_->get(), 0);
  for (size_t bytes = 0; bytes < kBatchBytes;) {
    rd_kafka_message_t* const message =
        rd_kafka_consume(topic_.get(), /*partition=*/0, messages_.empty() ? kPollMilliseconds : 0);
    if (message == nullptr) break;
    messages_.emplace_back(message);
    RETURN_IF_ERROR(AddMessage(*message));
    bytes += message->len + kBytesPerRecord;
    has_backlog_ = bytes >= kBatchBytes;
  }
  // librdkafka reports the end only after an empty fetch, which never happens on a busy topic.
  if (int64_t low = 0, high = 0; !reached_end_ && !records_.empty()) {
    rd_kafka_get_watermark_offsets(client_->get(), topic_name_.c_str(), /*partition=*/0, &low,
                                   &high);
    reached_end_ = records_.back().offset + 1 == high;
  }
  return records_;
}

absl::Status LogReader::Seek(int64_t offset) {
  constexpr int kTimeoutMilliseconds = 2000;
  reached_end_ = false;
  const rd_kafka_resp_err_t error =
      rd_kafka_seek(topic_.get(), /*partition=*/0, offset, kTimeoutMilliseconds);
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return absl::OkStatus();
  return client_->MakeError(absl::StrCat("seek to offset ", offset, " of ", topic_name_), error);
}

absl::Status LogReader::AddMessage(const rd_kafka_message_t& message) {
  switch (message.err) {
    case RD_KAFKA_RESP_ERR_NO_ERROR:
      break;
    case RD_KAFKA_RESP_ERR__PARTITION_EOF:
      reached_end_ = true;
      return absl::OkStatus();
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
      return absl::OutOfRangeError(
          absl::StrCat("the Kafka topic ", topic_name_,
                       " has lost records: ", rd_kafka_message_errstr(&message)));
    default:
      return client_->MakeError("read " + topic_name_, rd_kafka_message_errstr(&message));
  }
  Record record{.key = ToStringView(message.key, message.key_len),
                .value = std::nullopt,
                .offset = message.offset};
  if (message.payload != nullptr) record.value = ToStringView(message.payload, message.len);
  record.timestamp_ms = rd_kafka_message_timestamp(&message, nullptr);
  broker_id_ = rd_kafka_message_broker_id(&message);
  absl::Status status = record.DecodeHeader(GetRecordHeader(message));
  if (status.ok()) records_.push_back(record);
  if (!absl::IsDataLoss(status)) return status;
  spdlog::warn("skipped in {}: {}", topic_name_, std::string(status.message()));
  return absl::OkStatus();
}

}  // namespace fieldstone::replication
