#include "broker/catalog/shard_caller.h"

#include "broker/catalog/cluster.h"
#include "common/base/error_reason.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/broker/fixtures/test_cluster.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::broker {
namespace {

TEST(ShardCallerTest, LimitsWritesAndGetsButNotMaintenance) {
  TestCluster test_cluster(2, Transport::kInProcess);
  Broker& broker = test_cluster.broker();
  Upsert(broker, {{"a", "{}"}});
  const ShardRegistry& shards = broker.cluster().shards;
  const int shard = GetShardForId("a", shards.size());
  ShardCallLimiter& limiter = shards.call_limiter(shard);
  int acquired_count = 0;
  while (limiter.Acquire().ok()) ++acquired_count;

  const auto get = FromJson<v1::GetDocumentRequest>(R"({"id": "a"})");
  for (const absl::Status& status :
       {broker.GetDocument(get).status(),
        broker.UpsertDocuments(MakeUpsertRequest({{"a", "{}"}})).status()}) {
    EXPECT_THAT(status, FailsWith(absl::StatusCode::kResourceExhausted, shards.name(shard)));
    EXPECT_TRUE(IsOverloaded(status)) << status;
  }
  EXPECT_OK(broker.CompactCollection({}));
  EXPECT_OK(broker.CheckCollection({}));

  for (; acquired_count > 0; --acquired_count) limiter.Release(/*timed_out=*/false);
  EXPECT_OK(broker.GetDocument(get));
}

}  // namespace
}  // namespace fieldstone::broker
