// The public API's rules, with shards in this process and across the network.

#include <google/protobuf/util/message_differencer.h>

#include <limits>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "broker/catalog/cluster.h"
#include "common/base/hash.h"
#include "common/base/limits.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/broker/fixtures/test_cluster.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::broker {
namespace {

using absl::StatusCode;
using google::protobuf::util::MessageDifferencer;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

template <typename Request>
Request MakeNamedRequest(const std::string& name) {
  Request request;
  request.set_name(name);
  return request;
}

absl::StatusOr<v1::CreateCollectionResponse> Create(Client& client, const std::string& name,
                                                    const std::string& field = "") {
  v1::CreateCollectionRequest request;
  request.mutable_collection()->set_name(name);
  if (!field.empty()) {
    request.mutable_collection()->mutable_schema()->add_text_fields()->set_name(field);
  }
  return client.CreateCollection(request);
}

std::vector<std::string> GetNames(const v1::ListCollectionsResponse& page) {
  std::vector<std::string> names;
  for (const v1::Collection& collection : page.collections()) names.push_back(collection.name());
  return names;
}

class ApiTest : public testing::TestWithParam<Transport> {
 protected:
  absl::StatusOr<v1::GetDocumentResponse> Get(const std::string& id,
                                              v1::DocumentView view = v1::DOCUMENT_VIEW_JSON) {
    v1::GetDocumentRequest request;
    request.set_id(id);
    request.set_view(view);
    return broker_.GetDocument(request);
  }

  TestCluster cluster_{3, GetParam()};
  Broker& broker_ = cluster_.broker();
};

INSTANTIATE_TEST_SUITE_P(Shards, ApiTest,
                         testing::Values(Transport::kInProcess, Transport::kRemote),
                         [](const auto& info) {
                           return info.param == Transport::kRemote ? "Remote" : "InProcess";
                         });

TEST_P(ApiTest, CollectionsAreCreatedFoundAndDeleted) {
  EXPECT_THAT(TrySearch(broker_, MakeSearchRequest("red")),
              FailsWith(StatusCode::kNotFound, "'default'"));
  const v1::Collection created = ValueOrDie(Create(broker_, "notes", "text")).collection();
  EXPECT_EQ(created.schema().language(), "english");
  const auto get = MakeNamedRequest<v1::GetCollectionRequest>("notes");
  EXPECT_TRUE(
      MessageDifferencer::Equals(ValueOrDie(broker_.GetCollection(get)).collection(), created));
  EXPECT_THAT(broker_.GetCollection({}), FailsWith(StatusCode::kNotFound, "use one of: notes"));
  EXPECT_THAT(Create(broker_, "notes"), FailsWith(StatusCode::kAlreadyExists, "'notes'"));

  Upsert(broker_, {{"a", R"({"text":"red"})"}, {"b", R"({"body":"red"})"}}, "notes");
  v1::SearchRequest search = MakeSearchRequest("red");
  search.set_collection("notes");
  EXPECT_THAT(FormatHits(broker_, search), ElementsAre(HasSubstr("a ")));

  const auto drop = MakeNamedRequest<v1::DeleteCollectionRequest>("notes");
  ASSERT_OK(broker_.DeleteCollection(drop));
  EXPECT_THAT(broker_.DeleteCollection(drop), FailsWith(StatusCode::kNotFound, "'notes'"));
  EXPECT_THAT(TrySearch(broker_, search), FailsWith(StatusCode::kNotFound, "'notes'"));
  EXPECT_NE(ValueOrDie(Create(broker_, "notes", "text")).collection().uid(), created.uid());
  EXPECT_THAT(FormatHits(broker_, search), IsEmpty());
}

TEST_P(ApiTest, InvalidNamesAndSchemasAreRejected) {
  const auto bad_name = FailsWith(StatusCode::kInvalidArgument, "cannot name a collection");
  for (const std::string& name :
       {std::string(), std::string("-a"), std::string("a/b"), std::string(129, 'a')}) {
    EXPECT_THAT(Create(broker_, name), bad_name);
  }
  EXPECT_THAT(broker_.UpsertDocuments(MakeUpsertRequest({}, "a b")), bad_name);
  EXPECT_THAT(Create(broker_, "a", "id"), FailsWith(StatusCode::kInvalidArgument, "id"));
  EXPECT_THAT(broker_.DeleteCollection({}), FailsWith(StatusCode::kInvalidArgument, "name"));
  EXPECT_THAT(GetNames(ValueOrDie(broker_.ListCollections({}))), IsEmpty());
}

TEST_P(ApiTest, CollectionsAreListedInPagesByName) {
  for (const char* name : {"c", "a", "b"}) ASSERT_OK(Create(broker_, name));
  v1::ListCollectionsRequest request;
  request.set_page_size(2);
  const v1::ListCollectionsResponse first = ValueOrDie(broker_.ListCollections(request));
  EXPECT_THAT(GetNames(first), ElementsAre("a", "b"));
  request.set_page_token(first.next_page_token());
  const v1::ListCollectionsResponse last = ValueOrDie(broker_.ListCollections(request));
  EXPECT_THAT(GetNames(last), ElementsAre("c"));
  EXPECT_EQ(last.next_page_token(), "");

  request.set_page_token("?");
  EXPECT_THAT(broker_.ListCollections(request), FailsWith(StatusCode::kInvalidArgument, "token"));
  request.set_page_size(-1);
  EXPECT_THAT(broker_.ListCollections(request), FailsWith(StatusCode::kInvalidArgument, "size"));
}

TEST_P(ApiTest, EachDocumentGetsItsOwnResultInOrder) {
  v1::UpsertDocumentsRequest request;
  const auto add = [&](const std::string& id, const std::string& json) {
    v1::Document& document = *request.add_documents();
    document.set_id(id);
    if (!json.empty()) document.set_json(json);
  };
  add("a", R"({"body": "old"})");
  add("", R"({"id": 42})");
  add("", R"({"body": "no id"})");
  add("", "{broken");
  add("b", "{broken");
  add("c", R"({"id": "d"})");
  add("e", "");
  add(std::string(kMaxIdBytes + 1, 'x'), "{}");
  add("a", R"({ "body" : "new" })");
  add("", R"({"title": 5, "id": "f"})");

  const v1::UpsertDocumentsResponse response = ValueOrDie(broker_.UpsertDocuments(request));
  std::vector<std::string> outcomes;
  for (const v1::WriteResult& result : response.results()) {
    outcomes.push_back(absl::StrCat(result.id().substr(0, 2), ":", result.error().code(),
                                    result.existed() ? " existed" : ""));
  }
  EXPECT_THAT(outcomes, ElementsAre("a:0", "42:0", ":3", ":3", "b:3", "c:3", "e:3", "xx:3",
                                    "a:0 existed", "f:3"));
  const v1::Document stored = ValueOrDie(Get("a")).document();
  EXPECT_EQ(stored.json(), R"({ "body" : "new" })");
  EXPECT_EQ(stored.version(), response.results(8).version());
  EXPECT_THAT(Get("b"), FailsWith(StatusCode::kNotFound, "no document 'b'"));
  EXPECT_THAT(Get(""), FailsWith(StatusCode::kInvalidArgument, "id"));
}

TEST_P(ApiTest, FieldsRoundTrip) {
  v1::UpsertDocumentsRequest request = MakeUpsertRequest({});
  auto& fields = *request.add_documents()->mutable_fields()->mutable_fields();
  fields["id"].set_number_value(7);
  fields["title"].set_string_value("Café \"noir\" <\n>");
  fields["tags"].mutable_list_value()->add_values()->set_bool_value(true);
  fields["none"].set_null_value({});
  v1::Document& infinite = *request.add_documents();
  infinite.set_id("infinite");
  (*infinite.mutable_fields()->mutable_fields())["n"].set_number_value(
      std::numeric_limits<double>::infinity());

  (*request.add_documents()->mutable_fields()->mutable_fields())["id"].set_number_value(
      12345678901234567.0);

  const v1::UpsertDocumentsResponse response = ValueOrDie(broker_.UpsertDocuments(request));
  EXPECT_EQ(response.results(0).id(), "7");
  EXPECT_THAT(response.results(1).error().message(), HasSubstr("not finite"));
  EXPECT_THAT(response.results(2).error().message(), HasSubstr("write it as a string"));
  const google::protobuf::Struct& written = request.documents(0).fields();
  EXPECT_TRUE(MessageDifferencer::Equals(
      ValueOrDie(Get("7", v1::DOCUMENT_VIEW_UNSPECIFIED)).document().fields(), written));
  v1::SearchRequest search = MakeSearchRequest("noir");
  search.set_view(v1::DOCUMENT_VIEW_FIELDS);
  const v1::SearchResponse found = ValueOrDie(TrySearch(broker_, search));
  ASSERT_THAT(found.hits(), SizeIs(1));
  EXPECT_TRUE(MessageDifferencer::Equals(found.hits(0).document().fields(), written));
}

TEST_P(ApiTest, DeletionsReportWhetherDocumentsExisted) {
  v1::DeleteDocumentsRequest request;
  for (const char* id : {"a", "", "b"}) request.add_ids(id);
  EXPECT_THAT(broker_.DeleteDocuments(request), FailsWith(StatusCode::kNotFound, "collection"));
  Upsert(broker_, {{"a", "{}"}});
  const v1::DeleteDocumentsResponse response = ValueOrDie(broker_.DeleteDocuments(request));
  ASSERT_THAT(response.results(), SizeIs(3));
  EXPECT_TRUE(response.results(0).existed());
  EXPECT_TRUE(response.results(1).has_error());
  EXPECT_EQ(response.results(2).id(), "b");
  EXPECT_FALSE(response.results(2).existed());
  EXPECT_THAT(Get("a"), FailsWith(StatusCode::kNotFound, "'a'"));
}

TEST_P(ApiTest, AStreamAppliesAndAnswersItsBatchesInOrderUntilOneFails) {
  const auto stream = broker_.StreamUpsertDocuments();
  for (int i = 0; i < 5; ++i) {
    v1::UpsertDocumentsRequest batch =
        MakeUpsertRequest({{"a", absl::StrCat(R"({"body":"w)", i, "\"}")}});
    batch.set_wait_until_searchable(false);
    ASSERT_TRUE(stream->Send(batch));
  }
  ASSERT_TRUE(stream->Send(MakeUpsertRequest({}, "bad name")));
  for (int i = 0; i < 5; ++i) EXPECT_EQ(ValueOrDie(stream->Receive()).results(0).existed(), i > 0);
  EXPECT_THAT(stream->Receive(), FailsWith(StatusCode::kInvalidArgument, "bad name"));
  EXPECT_FALSE(stream->Send(MakeUpsertRequest({})));

  ASSERT_OK(broker_.RefreshCollection({}));
  EXPECT_THAT(FormatHits(broker_, MakeSearchRequest("w4")), SizeIs(1));
}

TEST_P(ApiTest, StatusCountsWhatWasRoutedToEachShardAndCompacted) {
  RandomText random(1);
  Corpus corpus;
  for (int batch = 0; batch < 3; ++batch) {
    Corpus more = random.Documents(50, 1000);
    Upsert(broker_, more);
    corpus.merge(more);
  }
  Upsert(broker_, {{"a", "{}"}}, "other");
  ASSERT_OK(broker_.CompactCollection({}));
  std::vector<int> routed(3);
  for (const auto& [id, json] : corpus) ++routed[StableHash(id) % 1024 % 3];

  EXPECT_EQ(ValueOrDie(broker_.GetStatus({})).documents(), corpus.size() + 1);
  v1::GetStatusRequest request;
  request.set_collection("default");
  const v1::GetStatusResponse status = ValueOrDie(broker_.GetStatus(request));
  ASSERT_THAT(status.collections(), SizeIs(1));
  EXPECT_EQ(status.collections(0).documents(), corpus.size());
  for (int shard = 0; shard < 3; ++shard) {
    EXPECT_EQ(status.shards(shard).documents(), routed[shard]);
    EXPECT_EQ(status.shards(shard).segments(), 1);
  }
  request.set_collection("unknown");
  EXPECT_THAT(broker_.GetStatus(request), FailsWith(StatusCode::kNotFound, "'unknown'"));
}

TEST_P(ApiTest, AnInvalidSearchIsRejectedEvenIfItAllowsPartialResults) {
  Upsert(broker_, {{"a", R"({"body":"red"})"}});
  v1::SearchRequest good = MakeSearchRequest("red");
  good.set_allow_partial(true);
  v1::SearchRequest bad = good;
  bad.set_page_size(kMaxHits + 1);
  EXPECT_THAT(TrySearch(broker_, bad), FailsWith(StatusCode::kInvalidArgument, "page_size"));
  bad = good;
  bad.set_profile_name("unknown");
  EXPECT_THAT(TrySearch(broker_, bad), FailsWith(StatusCode::kNotFound, "profile"));
  bad = good;
  bad.set_view(static_cast<v1::DocumentView>(9));
  EXPECT_THAT(TrySearch(broker_, bad), FailsWith(StatusCode::kInvalidArgument, "view"));
  EXPECT_THAT(FormatHits(broker_, MakeSearchRequest("")), IsEmpty());
  EXPECT_THAT(FormatHits(broker_, good), SizeIs(1));
}

TEST_P(ApiTest, DocumentsTooLargeForOneMessageAreRejectedAndLaterCallsSucceed) {
  const std::string json = R"({"body":"big","blob":")" + std::string(14 << 20, 'x') + "\"}";
  Corpus corpus;
  // Five on one shard, which refuses them itself, and one on another.
  for (int id = 0; corpus.size() < 6; ++id) {
    const std::string name = absl::StrCat(corpus.size() < 5 ? "z" : "a", id);
    if (GetShardForId(name, broker_.cluster().shards.size()) == (corpus.size() < 5 ? 0 : 1))
      corpus[name] = json;
  }
  EXPECT_THAT(broker_.UpsertDocuments(MakeUpsertRequest(corpus)),
              FailsWith(StatusCode::kResourceExhausted, "smaller batches"));
  for (const auto& document : corpus) Upsert(broker_, {document});

  v1::SearchRequest request = MakeSearchRequest("big");
  request.set_view(v1::DOCUMENT_VIEW_JSON);
  for (const int hits : {6, 5}) {
    request.set_page_size(hits);
    EXPECT_THAT(TrySearch(broker_, request),
                FailsWith(StatusCode::kResourceExhausted, "page_size"));
  }
  request.set_page_size(2);
  const v1::SearchResponse response = ValueOrDie(TrySearch(broker_, request));
  ASSERT_EQ(response.hits_size(), 2);
  EXPECT_TRUE(response.hits(1).document().json() == json);
}

TEST(TwoBrokersTest, EachSeesTheOthersChanges) {
  TestCluster cluster(3, Transport::kRemote);
  const auto other = MakeRemoteBroker(cluster.addresses());
  Upsert(cluster.broker(), {{"a", R"({"body":"red"})"}});
  EXPECT_THAT(FormatHits(*other, MakeSearchRequest("red")), SizeIs(1));

  // The same name for another schema, while the other broker remembers the old one.
  const auto drop = MakeNamedRequest<v1::DeleteCollectionRequest>("default");
  ASSERT_OK(cluster.broker().DeleteCollection(drop));
  ASSERT_OK(Create(cluster.broker(), "default", "text"));
  Upsert(cluster.broker(), {{"b", R"({"text":"red"})"}});
  EXPECT_THAT(FormatHits(*other, MakeSearchRequest("text:red")), ElementsAre(HasSubstr("b ")));

  ASSERT_OK(Create(cluster.broker(), "unrelated"));
  Upsert(*other, {{"c", R"({"text":"red"})"}});
  EXPECT_THAT(FormatHits(cluster.broker(), MakeSearchRequest("red")), SizeIs(2));
  ASSERT_OK(cluster.broker().DeleteCollection(drop));
  EXPECT_THAT(TrySearch(*other, MakeSearchRequest("red")),
              FailsWith(StatusCode::kNotFound, "'default'"));
}

TEST(TwoBrokersTest, RacingToFormAClusterAndCreateCollectionsLosesNothing) {
  TestCluster cluster(3, Transport::kRemote);
  const auto write = [&](const std::string& id) {
    const auto broker = MakeRemoteBroker(cluster.addresses());
    for (int i = 0; i < 4; ++i) {
      Upsert(*broker, {{id, "{}"}}, absl::StrCat("shared", i));
      Upsert(*broker, {{id, "{}"}}, absl::StrCat(id, i));
    }
  };
  {
    const std::jthread first(write, "a");
    const std::jthread second(write, "b");
  }
  const v1::GetStatusResponse status = ValueOrDie(cluster.broker().GetStatus({}));
  EXPECT_THAT(status.collections(), SizeIs(12));
  EXPECT_EQ(status.documents(), 16);
}

}  // namespace
}  // namespace fieldstone::broker
