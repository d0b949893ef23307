#pragma once

#include <librdkafka/rdkafka.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/deadline.h"
#include "common/base/limits.h"
#include "common/base/mutex.h"
#include "common/config/cluster_file.h"

namespace fieldstone::replication {

// The maximum size of a record: a document, its id and Kafka's framing.
inline constexpr size_t kMaxRecordBytes = kMaxDocumentBytes + (size_t{1} << 20);
// The longest that one call into librdkafka blocks, so that waits can be cancelled.
inline constexpr int kPollMilliseconds = 100;

template <auto Destroy>
struct HandleDeleter {
  void operator()(auto* object) const { Destroy(object); }
};
// A unique_ptr to a librdkafka object, which `Destroy` frees.
template <typename T, auto Destroy>
using KafkaHandle = std::unique_ptr<T, HandleDeleter<Destroy>>;

using ConfigResource = KafkaHandle<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy>;

// Names `topic` in a request that describes or alters settings.
inline ConfigResource MakeTopicResource(const std::string& topic) {
  return ConfigResource(rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
}

// Whether the loaded librdkafka has the property fetch.queue.backoff.ms, which 2.2.0 added.
inline bool HasFetchQueueBackoff() { return rd_kafka_version() >= 0x020200ff; }

// Owns a librdkafka client, configured with the user's properties and those that correctness
// requires. Thread-safe.
class KafkaClient {
 public:
  enum class Role : uint8_t { kConsumer, kProducer, kTransactionalProducer };
  using OnDelivery = std::function<void(const rd_kafka_message_t&)>;

  // Connects in the background. Returns INVALID_ARGUMENT for a property that librdkafka rejects or
  // that the user may not set. `on_delivery` is called from a producer's polls.
  static absl::StatusOr<std::unique_ptr<KafkaClient>> Create(
      const cluster::KafkaSettings& settings, Role role, const std::string& transactional_id = {},
      OnDelivery on_delivery = nullptr);

  ~KafkaClient();

  rd_kafka_t* get() const { return handle_.get(); }

  // A topic that does not exist has no partitions.
  struct TopicMetadata {
    int partition_count = 0;
    int replication_factor = 0;
  };
  absl::StatusOr<TopicMetadata> FetchTopicMetadata(const std::string& topic) const;

  // Returns UNAVAILABLE for a failed `action`, including the most recent connection error, if any.
  absl::Status MakeError(const std::string& action, const std::string& cause) const;
  absl::Status MakeError(const std::string& action, rd_kafka_resp_err_t code) const {
    return MakeError(action, rd_kafka_err2str(code));
  }

 private:
  // State for the handle's callbacks, which may outlive the KafkaClient.
  struct CallbackState {
    const OnDelivery on_delivery;
    Mutex mutex;
    std::string last_error ABSL_GUARDED_BY(mutex);
    Deadline last_error_time ABSL_GUARDED_BY(mutex);
  };

  explicit KafkaClient(OnDelivery on_delivery)
      : callback_state_(new CallbackState{std::move(on_delivery)}) {}

  static void HandleLogLine(const rd_kafka_t* handle, int level, const char* facility,
                            const char* line);

  std::unique_ptr<CallbackState> callback_state_;

  KafkaHandle<rd_kafka_t, rd_kafka_destroy> handle_;
};

}  // namespace fieldstone::replication
