// Request ids, partial updates, conditions and dumps.

#include <future>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/broker/fixtures/test_cluster.h"
#include "tests/support/status_matchers.h"
#include "tests/support/wait_until.h"

namespace fieldstone::broker {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;

class WritesTest : public testing::TestWithParam<Transport> {
 protected:
  Broker& broker() { return cluster_.broker(); }

  v1::Document Get(const std::string& id) {
    v1::GetDocumentRequest request;
    request.set_id(id);
    request.set_view(v1::DOCUMENT_VIEW_JSON);
    return ValueOrDie(broker().GetDocument(request)).document();
  }

  v1::WriteResult Patch(const std::string& id, const std::string& json,
                        std::optional<uint64_t> if_version = {}) {
    v1::UpdateDocumentsRequest request;
    request.set_wait_until_searchable(true);
    v1::Document& document = *request.add_documents();
    document.set_id(id);
    document.set_json(json);
    if (if_version) document.set_if_version(*if_version);
    return ValueOrDie(broker().UpdateDocuments(request)).results(0);
  }

  TestCluster cluster_{3, GetParam()};
};

INSTANTIATE_TEST_SUITE_P(, WritesTest, testing::Values(Transport::kInProcess, Transport::kRemote));

TEST_P(WritesTest, ARetryUndoesNoLaterWriteEvenAfterARestartAndAReindexing) {
  v1::UpsertDocumentsRequest batch =
      MakeUpsertRequest({{"a", "{}"}, {"b", "{}"}, {"c", "{}"}, {"d", R"({"body": 7})"}});
  batch.set_request_id("first");
  const std::string results = ValueOrDie(broker().UpsertDocuments(batch)).DebugString();
  Delete(broker(), {"a"});
  Upsert(broker(), {{"b", R"({"n": 2})"}});
  const Corpus expected = Dump(broker());
  ASSERT_THAT(expected, ElementsAre(Pair("b", R"({"n": 2})"), Pair("c", "{}")));

  const auto expect_no_effect = [&] {
    EXPECT_EQ(ValueOrDie(broker().UpsertDocuments(batch)).DebugString(), results);
    EXPECT_EQ(Dump(broker()), expected);
  };
  expect_no_effect();
  cluster_.Restart();
  expect_no_effect();
  ASSERT_OK(Reindex(broker(), FromJson<v1::ReindexCollectionRequest>(R"({"shardCount": 2})")));
  expect_no_effect();
}

TEST_P(WritesTest, ARetriedDeletionKeepsALaterWrite) {
  Upsert(broker(), {{"a", "{}"}});
  const auto deletion =
      FromJson<v1::DeleteDocumentsRequest>(R"({"ids": ["a", "b"], "requestId": "x"})");
  ASSERT_OK(broker().DeleteDocuments(deletion));
  Upsert(broker(), {{"a", "{}"}, {"b", "{}"}});
  const auto retried = ValueOrDie(broker().DeleteDocuments(deletion));
  EXPECT_TRUE(retried.results(0).existed());
  EXPECT_FALSE(retried.results(1).existed());
  EXPECT_EQ(Dump(broker()).size(), 2U);
}

TEST_P(WritesTest, ARequestIdBelongsToOneBatchWhateverTheOrderOfItsMaps) {
  const auto batch = [](const std::string& fields) {
    return FromJson<v1::UpsertDocumentsRequest>(absl::StrCat(
        R"({"requestId": "x", "documents": [{"id": "a", "fields": {)", fields, "}}]}"));
  };
  ASSERT_OK(broker().UpsertDocuments(batch(R"("a": 1, "b": 2, "c": {"d": 3, "e": 4}, "f": 5)")));
  for (int i = 0; i < 20; ++i) {
    ASSERT_OK(broker().UpsertDocuments(batch(R"("f": 5, "c": {"e": 4, "d": 3}, "b": 2, "a": 1)")));
  }
  EXPECT_THAT(broker().UpsertDocuments(batch(R"("a": 9)")),
              FailsWith(StatusCode::kInvalidArgument, "different batch"));
  EXPECT_EQ(Get("a").json(), R"({"a":1,"b":2,"c":{"d":3,"e":4},"f":5})");
  v1::UpsertDocumentsRequest long_id = batch("");
  long_id.set_request_id(std::string(129, 'x'));
  EXPECT_THAT(broker().UpsertDocuments(long_id),
              FailsWith(StatusCode::kInvalidArgument, "request_id"));
}

TEST(WriteRetryTest, FinishesABatchThatOneShardMissed) {
  TestCluster cluster(3, Transport::kRemote);
  const Corpus corpus = RandomText(1).Documents(60, 1000);
  Upsert(cluster.broker(), {});
  v1::UpsertDocumentsRequest batch = MakeUpsertRequest(corpus);
  batch.set_request_id("x");
  for (v1::Document& document : *batch.mutable_documents()) document.set_if_version(0);
  cluster.shard(1).Stop();
  ASSERT_THAT(cluster.broker().UpsertDocuments(batch),
              FailsWith(StatusCode::kUnavailable, "shard 1"));
  cluster.shard(1).Start();
  ASSERT_TRUE(WaitUntil([&] { return cluster.broker().UpsertDocuments(batch).ok(); }));
  const auto response = ValueOrDie(cluster.broker().UpsertDocuments(batch));
  for (const v1::WriteResult& result : response.results())
    EXPECT_FALSE(result.has_error() || result.existed());
  EXPECT_EQ(Dump(cluster.broker()), corpus);
}

TEST_P(WritesTest, AnUpdateChangesOnlyItsKeys) {
  Upsert(
      broker(),
      {{"a",
        R"({"Title": "moss", "body": "fern", "n": 18446744073709551617, "o": {"x": 1, "y": [2]}})"}});
  EXPECT_GT(Patch("a", R"({"title": "ivy", "body": null, "o": {"x": null, "z": 3}, "new": true})")
                .version(),
            0U);
  EXPECT_EQ(Get("a").json(),
            R"({"Title": "ivy","n": 18446744073709551617,"o": {"y": [2],"z": 3},"new": true})");
  EXPECT_THAT(FormatHits(broker(), MakeSearchRequest("moss fern")), IsEmpty());
  EXPECT_EQ(FormatHits(broker(), MakeSearchRequest("title:ivy")).size(), 1U);

  const std::string before = Get("a").DebugString();
  EXPECT_EQ(Patch("absent", "{}").error().code(), static_cast<int>(StatusCode::kNotFound));
  EXPECT_THAT(Patch("a", R"({"title": {"x": 1}})").error().message(), HasSubstr("title"));
  EXPECT_THAT(Patch("a", R"({"id": "b"})").error().message(), HasSubstr("'b'"));
  EXPECT_EQ(Get("a").DebugString(), before);
}

TEST_P(WritesTest, EachChangeOfABatchSeesThoseBeforeIt) {
  Upsert(broker(), {{"a", "{}"}});
  const auto response =
      ValueOrDie(broker().UpdateDocuments(FromJson<v1::UpdateDocumentsRequest>(R"({"documents": [
      {"id": "a", "json": "{\"x\":1}"}, {"id": "a", "json": "{\"y\":2}"}, {"id": "a", "json": "{}", "ifVersion": 1}]})")));
  EXPECT_EQ(response.results(2).version(), response.results(1).version());
  EXPECT_TRUE(response.results(2).has_error());
  EXPECT_EQ(Get("a").json(), R"({"x":1,"y":2})");
}

TEST_P(WritesTest, AConditionHoldsOnlyForTheStoredVersion) {
  v1::UpsertDocumentsRequest create = MakeUpsertRequest({{"a", "{}"}});
  create.mutable_documents(0)->set_if_version(0);
  const uint64_t version = ValueOrDie(broker().UpsertDocuments(create)).results(0).version();
  const v1::WriteResult rejected = ValueOrDie(broker().UpsertDocuments(create)).results(0);
  EXPECT_EQ(rejected.error().code(), static_cast<int>(StatusCode::kAborted));
  EXPECT_EQ(rejected.version(), version);

  v1::DeleteDocumentsRequest deletion;
  deletion.add_ids("a");
  (*deletion.mutable_if_versions())["A"] = version + 1;
  EXPECT_THAT(broker().DeleteDocuments(deletion), FailsWith(StatusCode::kInvalidArgument, "'A'"));
  deletion.clear_if_versions();
  (*deletion.mutable_if_versions())["a"] = version + 1;
  EXPECT_TRUE(ValueOrDie(broker().DeleteDocuments(deletion)).results(0).has_error());
  (*deletion.mutable_if_versions())["a"] = version;
  EXPECT_FALSE(ValueOrDie(broker().DeleteDocuments(deletion)).results(0).has_error());
  // A document that comes back never has an old version.
  ASSERT_OK(broker().UpsertDocuments(create));
  EXPECT_TRUE(Patch("a", "{}", version).has_error());
}

TEST_P(WritesTest, ConditionalIncrementsLoseNoneEvenAcrossAReindexing) {
  Upsert(broker(), {{"counter", R"({"n":0})"}});
  const auto increment = [this] {
    for (int done = 0; done < 25;) {
      const v1::Document read = Get("counter");
      const std::string next = absl::StrCat(R"({"n":)", std::stoi(read.json().substr(5)) + 1, "}");
      done += Patch("counter", next, read.version()).has_error() ? 0 : 1;
    }
  };
  std::vector<std::future<void>> writers(4);
  for (auto& writer : writers) writer = std::async(std::launch::async, increment);
  EXPECT_OK(Reindex(broker(), FromJson<v1::ReindexCollectionRequest>(R"({"shardCount": 1})")));
  writers.clear();
  EXPECT_EQ(Get("counter").json(), R"({"n":100})");
}

TEST_P(WritesTest, ADumpHasEveryDocumentOnceInMessagesOfBoundedSize) {
  Corpus corpus;
  for (int i = 0; i < 300; ++i)
    corpus[absl::StrCat(i)] =
        absl::StrCat(R"({"n":)", i, R"(,"x":")", std::string(30'000, 'x'), "\"}");
  v1::UpsertDocumentsRequest unrefreshed = MakeUpsertRequest(corpus);
  unrefreshed.set_wait_until_searchable(false);
  ASSERT_OK(broker().UpsertDocuments(unrefreshed));
  EXPECT_EQ(Dump(broker()), corpus);

  int messages = 0;
  EXPECT_THAT(broker().DumpDocuments({},
                                     [&](const v1::DumpDocumentsResponse& page) {
                                       EXPECT_LT(page.ByteSizeLong(), 1'200'000U);
                                       return ++messages == 5 ? absl::AbortedError("enough")
                                                              : absl::OkStatus();
                                     }),
              FailsWith(StatusCode::kAborted, "enough"));
  EXPECT_EQ(messages, 5);
  EXPECT_OK(
      broker().DumpDocuments(FromJson<v1::DumpDocumentsRequest>(R"({"keys": ["N"], "view": 2})"),
                             [](const v1::DumpDocumentsResponse& page) {
                               for (const v1::Document& document : page.documents())
                                 EXPECT_EQ(document.json(), R"({"n":)" + document.id() + "}");
                               return absl::OkStatus();
                             }));
}

}  // namespace
}  // namespace fieldstone::broker
