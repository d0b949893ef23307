// Resharding, and brokers that follow a cluster file.

#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "broker/catalog/catalog_poller.h"
#include "broker/catalog/cluster.h"
#include "broker/reindex/reshard.h"
#include "broker/server/cluster_file_broker.h"
#include "broker/server/cluster_file_reloader.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/broker/fixtures/shard_proxy.h"
#include "tests/broker/fixtures/test_cluster.h"
#include "tests/support/status_matchers.h"
#include "tests/support/wait_until.h"

namespace fieldstone::broker {
namespace {

using absl::StatusCode;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

absl::Status ReshardTo(
    Client& client, int shards,
    const ReindexProgressCallback& report = [](const auto& /*progress*/) {
      return absl::OkStatus();
    }) {
  v1::ReindexCollectionRequest request;
  request.set_name(kWholeDeployment);
  request.set_shard_count(shards);
  return client.ReindexCollection(request, report);
}

// Returns the shard count of the deployment, followed by that of each collection.
std::vector<int> GetShardCounts(Client& client) {
  std::vector<int> counts = {ValueOrDie(client.GetStatus({})).shards_size()};
  const v1::ListCollectionsResponse all = ValueOrDie(client.ListCollections({}));
  for (const v1::Collection& collection : all.collections()) {
    counts.push_back(collection.shard_count());
  }
  return counts;
}

class ReshardTest : public testing::TestWithParam<Transport> {
 protected:
  Broker& broker() { return cluster_.broker(); }

  TestCluster cluster_{3, GetParam(), /*spares=*/2};
};

INSTANTIATE_TEST_SUITE_P(Transports, ReshardTest,
                         testing::Values(Transport::kInProcess, Transport::kRemote));

TEST_P(ReshardTest, ScalesUpAndDownWithoutLosingConcurrentWrites) {
  RandomText text(1);
  Corpus expected = text.Documents(1500, 1500);
  Upsert(broker(), expected);
  Upsert(broker(), {{"a", "{}"}}, "other");
  std::jthread writer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const Corpus batch = text.Documents(5, 2000);
      Upsert(broker(), batch);
      for (const auto& [id, json] : batch) expected[id] = json;
      const std::string deleted_id = std::next(expected.begin(), text.NextInt(1000))->first;
      Delete(broker(), {deleted_id});
      expected.erase(deleted_id);
      EXPECT_OK(TrySearch(broker(), text.Query()));
    }
  });
  for (const int shards : {5, 2, 4, 1}) {
    EXPECT_OK(ReshardTo(broker(), shards));
    EXPECT_THAT(GetShardCounts(broker()), ElementsAre(shards, shards, shards));
  }
  writer.request_stop();
  writer.join();

  EXPECT_EQ(Dump(broker()), expected);
  TestCluster fresh(1, Transport::kInProcess);
  Upsert(fresh.broker(), expected);
  for (int i = 0; i < 20; ++i) {
    const v1::SearchRequest query = text.Query();
    EXPECT_EQ(FormatHits(broker(), query), FormatHits(fresh.broker(), query));
  }
  // The restarted broker's command line still declares three members.
  cluster_.Restart();
  Upsert(broker(), {}, "new");
  EXPECT_THAT(GetShardCounts(broker()), Each(1));
}

TEST_P(ReshardTest, NeedsNoCollection) {
  ASSERT_OK(ReshardTo(broker(), 4));
  EXPECT_THAT(GetShardCounts(broker()), ElementsAre(4));
  ASSERT_OK(ReshardTo(broker(), 2));
  Upsert(broker(), {{"a", "{}"}});
  EXPECT_THAT(GetShardCounts(broker()), ElementsAre(2, 2));
  EXPECT_THAT(ReshardTo(broker(), 0), FailsWith(StatusCode::kInvalidArgument, "shard_count"));
  EXPECT_THAT(ReshardTo(broker(), 6), FailsWith(StatusCode::kFailedPrecondition, "--spare"));
}

TEST_P(ReshardTest, ResumesWithRemainingAndNewCollections) {
  for (const char* name : {"a", "b", "c"}) Upsert(broker(), {{"x", "{}"}}, name);
  bool one_is_done = false;
  EXPECT_THAT(ReshardTo(broker(), 2,
                        [&](const auto& progress) {
                          one_is_done |= progress.has_collection();
                          return one_is_done ? absl::CancelledError("enough") : absl::OkStatus();
                        }),
              FailsWith(StatusCode::kCancelled, "enough"));
  EXPECT_THAT(GetShardCounts(broker()), ElementsAre(3, 2, 3, 3));

  std::vector<std::string> moved;
  ASSERT_OK(ReshardTo(broker(), 2, [&](const auto& progress) {
    if (progress.collection().name() == "b") {
      EXPECT_EQ(progress.copied_documents(), 1);
      EXPECT_EQ(progress.total_documents(), 2);
      EXPECT_OK(
          broker().DeleteCollection(FromJson<v1::DeleteCollectionRequest>(R"({"name":"c"})")));
      Upsert(broker(), {{"x", "{}"}}, "d");
    }
    if (progress.has_collection()) moved.push_back(progress.collection().name());
    return absl::OkStatus();
  }));
  EXPECT_THAT(moved, ElementsAre("b", "d"));
  EXPECT_THAT(GetShardCounts(broker()), ElementsAre(2, 2, 2, 2));
}

TEST_P(ReshardTest, DoesNotCancelASchemaChange) {
  Upsert(broker(), {{"a", "{}"}});
  EXPECT_OK(broker().ReindexCollection(
      FromJson<v1::ReindexCollectionRequest>(R"({"schema": {"language": "none"}})"),
      [&](const auto& progress) {
        if (progress.has_collection()) return absl::OkStatus();
        EXPECT_THAT(ReshardTo(broker(), 2),
                    FailsWith(StatusCode::kFailedPrecondition, "'default' is being re-indexed"));
        return absl::OkStatus();
      }));
}

// A broker, and the file that it follows.
class TestFileBroker {
 public:
  explicit TestFileBroker(const std::vector<std::string>& shards) {
    WriteShardList(shards);
    broker_ = ValueOrDie(ClusterFileBroker::Open(path()));
  }

  std::string path() const { return directory_.path() / "cluster.yaml"; }
  void Write(const std::string& text) const { std::ofstream(path()) << text; }
  void WriteShardList(const std::vector<std::string>& shards) const {
    Write("shards: ['" + absl::StrJoin(shards, "', '") + "']");
  }
  absl::Status Reload() { return broker_->Reload(); }
  absl::Status WriteAndReload(const std::vector<std::string>& shards) {
    WriteShardList(shards);
    return Reload();
  }
  Broker& broker() { return broker_->broker(); }
  ClusterFileBroker& file_broker() { return *broker_; }

 private:
  TempDirectory directory_;
  std::unique_ptr<ClusterFileBroker> broker_;
};

class ClusterFileBrokerTest : public testing::Test {
 protected:
  ClusterFileBrokerTest() {
    Upsert(primary_.broker(), RandomText(1).Documents(200, 200));
    query_.set_view(v1::DOCUMENT_VIEW_JSON);
    hits_ = FormatHits(primary_.broker(), query_);
    EXPECT_THAT(hits_, Not(IsEmpty()));
  }

  const std::string& GetAddress(int shard) { return shards_[shard].address(); }
  void ExpectServes(TestFileBroker& broker) {
    EXPECT_EQ(FormatHits(broker.broker(), query_), hits_);
  }

  std::vector<TestShard> shards_{4};
  TestFileBroker primary_{{GetAddress(0), GetAddress(1)}};
  v1::SearchRequest query_ = MakeSearchRequest("w0 w1");
  std::vector<std::string> hits_;
};

TEST_F(ClusterFileBrokerTest, KeepsTheLastGoodFile) {
  const auto is_rejected = [](const std::string& text) {
    return FailsWith(StatusCode::kFailedPrecondition, text);
  };
  shards_[3].Stop();
  EXPECT_THAT(primary_.WriteAndReload({GetAddress(0)}),
              is_rejected("lacks shard 1, which is in use"));
  EXPECT_THAT(primary_.WriteAndReload({GetAddress(1), GetAddress(0)}),
              is_rejected("does not hold this shard's data"));
  EXPECT_THAT(primary_.WriteAndReload({GetAddress(0), GetAddress(2)}),
              is_rejected("does not hold this shard's data"));
  EXPECT_THAT(primary_.WriteAndReload({GetAddress(0), GetAddress(3)}),
              is_rejected("did not answer"));
  primary_.Write(absl::StrCat("{kafka: {client: {bootstrap.servers: '", GetAddress(3),
                              "'}}, shards: ['", GetAddress(0), "', '", GetAddress(1), "']}"));
  EXPECT_THAT(primary_.Reload(), is_rejected("gained a kafka section"));
  primary_.Write("shards: ['" + GetAddress(0));
  EXPECT_THAT(primary_.Reload(), FailsWith(StatusCode::kInvalidArgument, "not valid YAML"));
  std::filesystem::remove(primary_.path());
  EXPECT_THAT(primary_.Reload(), FailsWith(StatusCode::kInvalidArgument, "No such file"));
  ExpectServes(primary_);
}

TEST_F(ClusterFileBrokerTest, FollowsAShardThatMovesWithoutFailingASearch) {
  auto proxy = StartShardProxy(GetAddress(1), {});
  std::atomic<int> searches = 0;
  const std::jthread searcher([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++searches) ExpectServes(primary_);
  });
  const auto wait_for_new_search = [&] {
    EXPECT_TRUE(WaitUntil([&, begun = searches.load()] { return searches > begun + 1; }));
  };
  ASSERT_OK(primary_.WriteAndReload({GetAddress(0), proxy->address()}));
  EXPECT_THAT(primary_.broker().cluster().shards.name(1), HasSubstr(proxy->address()));
  wait_for_new_search();
  ASSERT_OK(primary_.WriteAndReload({GetAddress(0), GetAddress(1)}));
  wait_for_new_search();
  proxy.reset();
  wait_for_new_search();
}

TEST_F(ClusterFileBrokerTest, TheReloaderAppliesAChangedFile) {
  const ClusterFileReloader reloader(primary_.file_broker(), [](std::chrono::milliseconds timeout) {
    std::this_thread::sleep_for(timeout);
    return false;
  });
  primary_.WriteShardList({GetAddress(0), GetAddress(1), GetAddress(2)});
  EXPECT_TRUE(WaitUntil([&] { return primary_.file_broker().size() == 3; }));
}

TEST_F(ClusterFileBrokerTest, ThePollerFetchesAnotherBrokersUpdate) {
  CatalogClient& catalog = primary_.broker().cluster().catalog;
  const CatalogPoller poller(catalog);
  TestFileBroker other({GetAddress(0), GetAddress(1)});
  Upsert(other.broker(), {}, "new");
  EXPECT_TRUE(WaitUntil([&] {
    ClusterViewPtr view;
    catalog.GetCachedView(view);
    return view != nullptr && view->FindCollection("new") != nullptr;
  }));
}

TEST_F(ClusterFileBrokerTest, RecoversFromAnInitiallyWrongList) {
  TestFileBroker reordered({GetAddress(1), GetAddress(0)});
  EXPECT_THAT(std::string(TrySearch(reordered.broker(), query_).status().message()),
              AllOf(HasSubstr(reordered.path()), Not(HasSubstr("--shard"))));
  ASSERT_OK(reordered.WriteAndReload({GetAddress(0), GetAddress(1)}));
  ExpectServes(reordered);
}

TEST_F(ClusterFileBrokerTest, NoSpareCanFailASearchOrJoinWithForeignData) {
  TestCluster other(1, Transport::kRemote);
  for (const char* name : {"a", "b", "c"}) Upsert(other.broker(), {{"x", "{}"}}, name);
  shards_[2].Stop();
  TestFileBroker late({GetAddress(0), GetAddress(1), other.shard(0).address(), GetAddress(2)});
  ExpectServes(late);
  EXPECT_THAT(ReshardTo(late.broker(), 3), FailsWith(StatusCode::kFailedPrecondition, "not empty"));
  ASSERT_OK(late.WriteAndReload({GetAddress(0), GetAddress(1), GetAddress(2)}));
  EXPECT_THAT(ReshardTo(late.broker(), 3), FailsWith(StatusCode::kUnavailable, GetAddress(2)));
  EXPECT_THAT(ReshardTo(late.broker(), 4), FailsWith(StatusCode::kFailedPrecondition, late.path()));
  EXPECT_THAT(GetShardCounts(late.broker()), ElementsAre(2, 2));
  EXPECT_EQ(Dump(other.broker(), "a").size(), 1U);
}

TEST_F(ClusterFileBrokerTest, ABrokerWithAnOutdatedListRereadsTheFileAndServesListedShards) {
  TestFileBroker up_to_date({GetAddress(0), GetAddress(1)});
  TestFileBroker outdated({GetAddress(0), GetAddress(1)});
  ExpectServes(up_to_date);
  ExpectServes(outdated);
  const std::vector<std::string> grown = {GetAddress(0), GetAddress(1), GetAddress(2)};
  primary_.WriteShardList(grown);
  up_to_date.WriteShardList(grown);
  ASSERT_OK(ReshardTo(primary_.broker(), 3));
  ExpectServes(up_to_date);

  EXPECT_THAT(TrySearch(outdated.broker(), query_),
              FailsWith(StatusCode::kUnavailable, "shard 2 is not listed in " + outdated.path()));
  v1::SearchRequest partial = query_;
  partial.set_allow_partial(true);
  EXPECT_THAT(ValueOrDie(TrySearch(outdated.broker(), partial)).unreachable(),
              ElementsAre("shard 2 (not listed)"));
  ASSERT_OK(Reindex(primary_.broker(), FromJson<v1::ReindexCollectionRequest>(
                                           R"({"shardCount": 2, "destination": "narrow"})")));
  v1::SearchRequest narrow = query_;
  narrow.set_collection("narrow");
  EXPECT_EQ(FormatHits(outdated.broker(), narrow), hits_);
  ASSERT_OK(outdated.WriteAndReload(grown));
  ExpectServes(outdated);
}

TEST_F(ClusterFileBrokerTest, ShardsThatHaveLeftCanBeShutDownAndReplaced) {
  ASSERT_OK(primary_.WriteAndReload({GetAddress(0), GetAddress(1), GetAddress(2)}));
  ASSERT_OK(ReshardTo(primary_.broker(), 3));
  TestFileBroker other({GetAddress(0), GetAddress(1), GetAddress(2)});
  ExpectServes(other);
  ASSERT_OK(ReshardTo(primary_.broker(), 1));
  shards_[1].Stop();
  other.broker().cluster().catalog.FetchViewIfStale();
  ExpectServes(other);
  ASSERT_OK(primary_.WriteAndReload({GetAddress(0)}));
  ExpectServes(primary_);

  ASSERT_OK(other.WriteAndReload({GetAddress(0), GetAddress(3), GetAddress(2)}));
  EXPECT_THAT(ReshardTo(other.broker(), 3),
              FailsWith(StatusCode::kFailedPrecondition, "not empty"));
  shards_[2].RestartEmpty();
  ASSERT_TRUE(WaitUntil([&] { return ReshardTo(other.broker(), 3).ok(); }));
  primary_.WriteShardList({GetAddress(0), GetAddress(3), GetAddress(2)});
  ExpectServes(primary_);
}

TEST_F(ClusterFileBrokerTest, ReshardingRetriesThroughARestartUntilCancelled) {
  for (const bool keep_waiting : {false, true}) {
    int reports = 0;
    const absl::Status status = ReshardTo(primary_.broker(), 1, [&](const auto& /*progress*/) {
      if (++reports == 1) shards_[1].Stop();
      if (reports != 4) return absl::OkStatus();
      shards_[1].Start();
      return keep_waiting ? absl::OkStatus() : absl::CancelledError("by the caller");
    });
    EXPECT_EQ(status, keep_waiting ? absl::OkStatus() : absl::CancelledError("by the caller"));
    ASSERT_TRUE(WaitUntil([&] { return TrySearch(primary_.broker(), query_).ok(); }));
    ExpectServes(primary_);
  }
}

}  // namespace
}  // namespace fieldstone::broker
