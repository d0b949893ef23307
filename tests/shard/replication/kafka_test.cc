#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>

#include "absl/strings/str_cat.h"
#include "common/base/random_id.h"
#include "shard/replication/log_reader.h"
#include "shard/replication/producer.h"
#include "shard/replication/topic_settings.h"
#include "shard/replication/topics.h"
#include "tests/support/status_matchers.h"
#include "tests/support/wait_until.h"

namespace fieldstone::replication {
namespace {

TEST(TopicSettingsTest, AcceptsWhatRedpandaReports) {
  const TopicLimits limits = ValueOrDie(CheckTopicSettings("t", /*replication_factor=*/3,
                                                           {{"cleanup.policy", "compact"},
                                                            {"delete.retention.ms", "-1"},
                                                            {"max.message.bytes", "8388608"}}));
  EXPECT_GT(limits.tombstone_retention, std::chrono::years(100));
  EXPECT_EQ(limits.max_value_bytes, 8388608 - 8192);
}

TEST(TopicSettingsTest, AssumesKafkasDefaultsForAbsentLimits) {
  const TopicLimits limits = ValueOrDie(CheckTopicSettings("t", /*replication_factor=*/3, {}));
  EXPECT_EQ(limits.tombstone_retention, std::chrono::days(1));
  EXPECT_EQ(limits.max_value_bytes, 1048576 - 8192);
}

TEST(TopicSettingsTest, NeverExceedsTheDocumentLimit) {
  const TopicSettings settings = {{"max.message.bytes", "104857600"}};
  EXPECT_EQ(ValueOrDie(CheckTopicSettings("t", 1, settings)).max_value_bytes, kMaxDocumentBytes);
}

TEST(TopicSettingsTest, RejectsEachUnsafeValue) {
  for (const auto& [name, value] : TopicSettings{{"cleanup.policy", "compact,delete"},
                                                 {"delete.retention.ms", "0"},
                                                 {"max.message.bytes", "1000"},
                                                 {"min.insync.replicas", "1"},
                                                 {"unclean.leader.election.enable", "true"}}) {
    EXPECT_THAT(CheckTopicSettings("t", /*replication_factor=*/3, {{name, value}}),
                FailsWith(absl::StatusCode::kFailedPrecondition, absl::StrCat(name, "=", value)));
  }
}

TEST(LogReaderTest, KeepsFetchingAfterItsQueueWasFull) {
  constexpr int kRecordCount = 30;
  const char* const address =
      std::getenv("FIELDSTONE_TEST_KAFKA");  // NOLINT(concurrency-mt-unsafe)
  ASSERT_NE(address, nullptr) << "run this through with_kafka.sh";
  // Each fetch returns one record, which fills the queue.
  const Topics topics({.prefix = GenerateRandomName(),
                       .client = {{"bootstrap.servers", address},
                                  {"max.partition.fetch.bytes", "1"},
                                  {"queued.max.messages.kbytes", "1024"}},
                       .replication_factor = 1},
                      /*shard_number=*/0);
  ASSERT_TRUE(
      WaitUntil([&] { return topics.PrepareTopic(topics.log, IfMissing::kCreate, {}).ok(); }));
  const auto producer = ValueOrDie(Producer::Open(topics.kafka));
  const std::string value(4 << 20, 'x');
  for (int i = 0; i < kRecordCount; ++i) {
    ASSERT_OK(producer->Add(
        topics.log, {.key = Record::EncodeKey(Record::Kind::kDocument, i), .value = value}));
  }
  ASSERT_OK(producer->Commit(producer->MakeTimeoutCheck(std::chrono::minutes(1), {})));

  const auto reader = ValueOrDie(LogReader::Open(topics.kafka, topics.log, /*offset=*/0));
  int empty_poll_count = 0;
  for (size_t record_count = 0; record_count < kRecordCount;) {
    const size_t batch_size = ValueOrDie(reader->Next()).size();
    if (batch_size == 0 && record_count > 0) ++empty_poll_count;
    record_count += batch_size;
    // Stands for applying the batch, during which the next fetch completes.
    if (batch_size > 0) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  // A fetcher that sleeps for the rest of its second leaves about nine polls a record empty.
  EXPECT_LT(empty_poll_count, kRecordCount);
}

}  // namespace
}  // namespace fieldstone::replication
