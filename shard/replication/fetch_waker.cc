#include "shard/replication/fetch_waker.h"

namespace fieldstone::replication {
namespace {

constexpr int kWakeTimeoutMilliseconds = 1000;

}  // namespace

FetchWaker::FetchWaker(const KafkaClient& client, const std::string& topic)
    : client_(client),
      resource_(MakeTopicResource(topic)),
      responses_(rd_kafka_queue_new(client.get())) {}

FetchWaker::~FetchWaker() { DiscardResponse(kWakeTimeoutMilliseconds); }

void FetchWaker::Wake(int32_t broker_id) {
  DiscardResponse(/*timeout_milliseconds=*/0);
  if (in_flight_ || broker_id < 0 || HasFetchQueueBackoff()) return;
  const KafkaHandle<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options(
      rd_kafka_AdminOptions_new(client_.get(), RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS));
  rd_kafka_AdminOptions_set_broker(options.get(), broker_id, nullptr, 0);
  rd_kafka_AdminOptions_set_request_timeout(options.get(), kWakeTimeoutMilliseconds, nullptr, 0);
  rd_kafka_ConfigResource_t* resource = resource_.get();
  rd_kafka_DescribeConfigs(client_.get(), &resource, 1, options.get(), responses_.get());
  in_flight_ = true;
}

void FetchWaker::DiscardResponse(int timeout_milliseconds) {
  if (!in_flight_) return;
  const KafkaHandle<rd_kafka_event_t, rd_kafka_event_destroy> response(
      rd_kafka_queue_poll(responses_.get(), timeout_milliseconds));
  in_flight_ = response == nullptr;
}

}  // namespace fieldstone::replication
