#pragma once

#include <cstdint>
#include <string>

#include "shard/replication/kafka_client.h"

namespace fieldstone::replication {

// Makes a consumer resume fetching once its queue has room again.
//
// When the fetch queue reaches queued.min.messages or queued.max.messages.kbytes, librdkafka before
// 2.2 lets the broker's thread sleep for the rest of a second, however soon the queue drains. That
// caps a reader at one queue per second. Any request to that broker wakes the thread, so this sends
// a small one and discards the response. From 2.2 on, fetch.queue.backoff.ms is used instead.
class FetchWaker {
 public:
  // `client` must outlive this.
  FetchWaker(const KafkaClient& client, const std::string& topic);
  ~FetchWaker();

  // Does not block. At most one request is in flight; its response also wakes the thread.
  void Wake(int32_t broker_id);

 private:
  void DiscardResponse(int timeout_milliseconds);

  const KafkaClient& client_;
  const ConfigResource resource_;
  const KafkaHandle<rd_kafka_queue_t, rd_kafka_queue_destroy> responses_;
  bool in_flight_ = false;
};

}  // namespace fieldstone::replication
