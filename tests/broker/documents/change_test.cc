// Aliases, re-indexing and serving profiles.

#include <atomic>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "broker/catalog/cluster.h"
#include "common/base/error_reason.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/broker/fixtures/test_cluster.h"
#include "tests/support/status_matchers.h"
#include "tests/support/wait_until.h"

namespace fieldstone::broker {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

class ChangeTest : public testing::TestWithParam<Transport> {
 protected:
  Broker& broker() { return cluster_.broker(); }

  absl::Status UpdateAliases(const std::string& changes) {
    return broker()
        .UpdateAliases(FromJson<v1::UpdateAliasesRequest>(R"({"changes": [)" + changes + "]}"))
        .status();
  }
  absl::StatusOr<v1::Collection> Reindex(const std::string& json) {
    return broker::Reindex(broker(), FromJson<v1::ReindexCollectionRequest>(json));
  }
  v1::Collection GetCollection(const std::string& name = "") {
    v1::GetCollectionRequest request;
    request.set_name(name);
    return ValueOrDie(broker().GetCollection(request)).collection();
  }
  int CountStaleSegments() {
    int stale = 0;
    const v1::GetStatusResponse status = ValueOrDie(broker().GetStatus({}));
    for (const v1::ShardStatus& shard : status.shards()) stale += shard.stale_segments();
    return stale;
  }

  TestCluster cluster_{2, GetParam(), /*spares=*/3};
};

INSTANTIATE_TEST_SUITE_P(, ChangeTest, testing::Values(Transport::kInProcess, Transport::kRemote));

TEST_P(ChangeTest, AliasChangesAreAtomic) {
  Upsert(broker(), {{"1", "{}"}}, "one");
  Upsert(broker(), {{"2", "{}"}}, "two");
  ASSERT_OK(UpdateAliases(R"({"alias": "live", "collection": "one"})"));
  Upsert(broker(), {{"3", "{}"}}, "live");
  EXPECT_EQ(Dump(broker(), "one").size(), 2U);

  const std::string move = R"({"alias": "live", "collection": "two"},)";
  EXPECT_THAT(UpdateAliases(move + R"({"alias": "x", "collection": "none"})"),
              FailsWith(StatusCode::kNotFound, "'none'"));
  EXPECT_THAT(UpdateAliases(move + R"({"alias": "one", "collection": "two"})"),
              FailsWith(StatusCode::kAlreadyExists, "'one'"));
  EXPECT_THAT(UpdateAliases(move + R"({"alias": "x"})"),
              FailsWith(StatusCode::kNotFound, "alias 'x'"));
  EXPECT_EQ(GetCollection("live").name(), "one");

  const auto drop = [&](const std::string& name) {
    return broker().DeleteCollection(
        FromJson<v1::DeleteCollectionRequest>(R"({"name": ")" + name + "\"}"));
  };
  EXPECT_THAT(drop("live"), FailsWith(StatusCode::kFailedPrecondition, "alias of 'one'"));
  EXPECT_THAT(drop("one"), FailsWith(StatusCode::kFailedPrecondition, "'live'"));
  EXPECT_THAT(broker().CreateCollection(
                  FromJson<v1::CreateCollectionRequest>(R"({"collection": {"name": "live"}})")),
              FailsWith(StatusCode::kAlreadyExists, "alias"));
  ASSERT_OK(UpdateAliases(move + R"({"alias": "old", "collection": "one"})"));
  cluster_.Restart();
  EXPECT_THAT(GetCollection("two").aliases(), ElementsAre("live"));
  EXPECT_THAT(GetCollection("one").aliases(), ElementsAre("old"));
}

TEST_P(ChangeTest, ASearchOfAMovingAliasSeesExactlyOneCollection) {
  RandomText text(1);
  v1::SearchRequest query = MakeSearchRequest("w0 w1");
  std::vector<std::vector<std::string>> expected_hits;
  for (const char* name : {"one", "two"}) {
    Upsert(broker(), text.Documents(100, 100), name);
    query.set_collection(name);
    expected_hits.push_back(FormatHits(broker(), query));
  }
  ASSERT_OK(UpdateAliases(R"({"alias": "live", "collection": "one"})"));
  query.set_collection("live");
  const std::jthread searcher([&](const std::stop_token& stop) {
    while (!stop.stop_requested())
      EXPECT_THAT(expected_hits, testing::Contains(FormatHits(broker(), query)));
  });
  for (int i = 1; i < 20; ++i) {
    ASSERT_OK(UpdateAliases(
        absl::StrCat(R"({"alias": "live", "collection": ")", i % 2 == 0 ? "one" : "two", "\"}")));
    EXPECT_EQ(FormatHits(broker(), query), expected_hits[i % 2]);
  }
}

TEST_P(ChangeTest, ReindexingKeepsConcurrentWritesAndFailsNoSearch) {
  RandomText text(2);
  Corpus expected = text.Documents(3000, 3000);
  Upsert(broker(), expected);
  std::atomic<int> writes = 0;
  std::jthread writer([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++writes) {
      const Corpus changed = text.Documents(3, 3000);
      Upsert(broker(), changed);
      for (const auto& [id, json] : changed) expected[id] = json;
      const std::string deleted_id = absl::StrCat("doc", text.NextInt(3000));
      Delete(broker(), {deleted_id});
      expected.erase(deleted_id);
    }
  });
  std::jthread searcher([&](const std::stop_token& stop) {
    v1::SearchRequest query = MakeSearchRequest("w0");
    query.set_view(v1::DOCUMENT_VIEW_JSON);
    while (!stop.stop_requested()) EXPECT_EQ(FormatHits(broker(), query).size(), 10U);
  });
  EXPECT_EQ(ValueOrDie(Reindex(R"({"shardCount": 5})")).shard_count(), 5);
  EXPECT_EQ(ValueOrDie(Reindex(R"({"schema": {"language": "none"}})")).shard_count(), 5);
  EXPECT_EQ(ValueOrDie(Reindex(R"({"shardCount": 3})")).schema().language(), "none");
  writer = {};
  searcher = {};
  EXPECT_GT(writes, 3);
  EXPECT_EQ(Dump(broker()), expected);

  TestCluster fresh(1, Transport::kInProcess);
  ASSERT_OK(fresh.broker().CreateCollection(FromJson<v1::CreateCollectionRequest>(
      R"({"collection": {"name": "default", "schema": {"language": "none"}}})")));
  Upsert(fresh.broker(), expected);
  for (int i = 0; i < 30; ++i) {
    const v1::SearchRequest query = text.Query();
    ASSERT_EQ(FormatHits(broker(), query), FormatHits(fresh.broker(), query))
        << query.DebugString();
  }
  EXPECT_EQ(ValueOrDie(broker().GetStatus({})).shards(4).documents(), 0);
}

TEST_P(ChangeTest, ReindexingIntoANameKeepsTheOldCollectionAndMovesTheAliasGiven) {
  Upsert(broker(), {{"a", R"({"title": "moss", "brand": "fern"})"}}, "v1");
  ASSERT_OK(UpdateAliases(
      R"({"alias": "live", "collection": "v1"}, {"alias": "other", "collection": "v1"})"));
  ASSERT_OK(broker().UpdateCollection(
      FromJson<v1::UpdateCollectionRequest>(R"({"name": "v1", "servingProfileName": "site"})")));
  EXPECT_THAT(Reindex(R"({"name": "live", "destination": "other"})"),
              FailsWith(StatusCode::kAlreadyExists, "'other'"));
  ASSERT_OK(Reindex(
      R"({"name": "live", "destination": "v2", "schema": {"textFields": [{"name": "title"}, {"name": "brand"}]}})"));
  EXPECT_THAT(GetCollection("v1").aliases(), ElementsAre("other"));
  EXPECT_EQ(GetCollection("live").serving_profile().fields().at("title").weight(), 12);
  v1::SearchRequest query = MakeSearchRequest("fern");
  query.set_collection("live");
  EXPECT_EQ(FormatHits(broker(), query).size(), 1U);
  query.set_collection("v1");
  EXPECT_THAT(FormatHits(broker(), query), IsEmpty());
  Upsert(broker(), {{"b", "{}"}}, "v1");
}

TEST_P(ChangeTest, AReindexingThatFailsOrIsCancelledChangesNothing) {
  Upsert(broker(), {{"a", R"({"year": 1998})"}});
  const std::string before = GetCollection().DebugString();
  EXPECT_THAT(Reindex(R"({"schema": {"textFields": [{"name": "year"}]}})"),
              FailsWith(StatusCode::kInvalidArgument, "the document 'a'"));
  EXPECT_THAT(Reindex(R"({"shardCount": 6})"),
              FailsWith(StatusCode::kFailedPrecondition, "--spare"));
  EXPECT_THAT(broker().ReindexCollection({},
                                         [&](const auto& /*progress*/) {
                                           EXPECT_TRUE(GetCollection().reindexing());
                                           return absl::CancelledError("by the caller");
                                         }),
              FailsWith(StatusCode::kCancelled, "by the caller"));
  const absl::Status superseded = broker().ReindexCollection(
      {}, [&](const auto& /*progress*/) { return Reindex(R"({"cancel": true})").status(); });
  EXPECT_THAT(superseded, FailsWith(StatusCode::kAborted, "cancelled"));
  EXPECT_TRUE(HasReason(superseded, ErrorReason::kReindexSuperseded));
  EXPECT_EQ(GetCollection().DebugString(), before);
  EXPECT_EQ(cluster_.shard(0).shard().GetShardStats().collections_size(), 1);
}

TEST_P(ChangeTest, WritesCancelTheFreezeOfACrashedBroker) {
  Upsert(broker(), {{"a", "{}"}});
  ASSERT_OK(broker().cluster().catalog.Update([](shard::v1::Catalog& catalog) {
    shard::v1::CatalogEntry& source = *catalog.mutable_collections(0);
    shard::v1::CatalogEntry successor = source;
    successor.set_id(catalog.revision());
    successor.mutable_collection()->clear_name();
    *source.mutable_successor() = successor;
    source.set_freeze_revision(catalog.revision());
    return absl::OkStatus();
  }));
  cluster_.Restart();
  Upsert(broker(), {{"b", "{}"}});
  EXPECT_TRUE(GetCollection().reindexing());
  EXPECT_FALSE(ValueOrDie(Reindex("{}")).reindexing());
  EXPECT_EQ(Dump(broker()).size(), 2U);
}

TEST_P(ChangeTest, AServingProfileRanksAlikeBeforeAndAfterItsBoundsAreRebuilt) {
  RandomText text(3);
  Upsert(broker(), text.Documents(3000, 3000));
  ASSERT_OK(broker().CompactCollection({}));
  for (const char* json : {R"({"k1": 0.4, "fields": {"body": {"weight": 0}}})",
                           R"({"scorer": "field-sum", "fields": {"summary": {"weight": 9}}})",
                           R"({"scorer": "bm25f-simple", "exactTitleFirst": true})"}) {
    const auto profile = FromJson<v1::Profile>(json);
    std::vector<std::pair<v1::SearchRequest, std::vector<std::string>>> cases;
    for (int i = 0; i < 40; ++i) {
      v1::SearchRequest query = text.Query();
      query.clear_scorer();
      *query.mutable_profile() = profile;
      const std::vector<std::string> hits = FormatHits(broker(), query);
      query.clear_profile();
      cases.emplace_back(query, hits);
    }
    v1::UpdateCollectionRequest update;
    *update.mutable_serving_profile() = profile;
    ASSERT_OK(broker().UpdateCollection(update));
    for (int pass = 0; pass < 3; ++pass) {
      for (const auto& [query, hits] : cases)
        ASSERT_EQ(FormatHits(broker(), query), hits) << json << query.DebugString();
      ASSERT_TRUE(WaitUntil([&] { return CountStaleSegments() == 0; }));
      if (pass == 1) cluster_.Restart();
    }
    EXPECT_THAT(ValueOrDie(broker().CheckCollection({})).problems(), IsEmpty());
  }
  EXPECT_THAT(broker().UpdateCollection(FromJson<v1::UpdateCollectionRequest>(
                  R"({"servingProfile": {"fields": {"nope": {}}}})")),
              FailsWith(StatusCode::kInvalidArgument, "nope"));
}

TEST(ClusterViewTest, SettingsAreParsedAgainOnlyWhenTheCatalogChanges) {
  TestCluster cluster(2, Transport::kInProcess);
  Broker& broker = cluster.broker();
  Upsert(broker, {{"a", "{}"}});
  const ClusterViewPtr first = ValueOrDie(broker.cluster().catalog.FetchView());
  ASSERT_NE(first->FindCollection(""), nullptr);
  EXPECT_EQ(ValueOrDie(broker.cluster().catalog.FetchView())->FindCollection(""),
            first->FindCollection(""));

  ASSERT_OK(broker.UpdateCollection(FromJson<v1::UpdateCollectionRequest>(
      R"({"synonyms": {"groups": [{"words": ["heron", "egret"]}]}})")));
  EXPECT_EQ(ValueOrDie(broker.cluster().catalog.FetchView())
                ->FindCollection("")
                ->settings.synonyms.Lookup("heron")
                .size(),
            2);
}

}  // namespace
}  // namespace fieldstone::broker
