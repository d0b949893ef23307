// External versions, delete markers, and the count of a retried DeleteByFilter.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/broker/fixtures/test_cluster.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::broker {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;

class ExternalVersionTest : public testing::Test {
 protected:
  using VersionsById = std::map<std::string, uint64_t>;

  struct StoredVersions {
    VersionsById documents;
    VersionsById delete_markers;
    bool has_deletions = false;
  };

  Broker& broker() { return cluster_.broker(); }

  static v1::UpsertDocumentsRequest MakeUpsert(const std::string& id, uint64_t version,
                                               v1::VersionType type = {}) {
    v1::UpsertDocumentsRequest request =
        MakeUpsertRequest({{id, absl::StrCat(R"({"n":)", version, "}")}});
    request.mutable_documents(0)->set_external_version(version);
    request.mutable_documents(0)->set_version_type(type);
    return request;
  }

  // These return the error message, which is empty on success.
  std::string PutVersion(const std::string& id, uint64_t version, v1::VersionType type = {}) {
    return ValueOrDie(broker().UpsertDocuments(MakeUpsert(id, version, type)))
        .results(0)
        .error()
        .message();
  }
  std::string DeleteVersion(const std::string& id, uint64_t version) {
    v1::DeleteDocumentsRequest request;
    request.add_ids(id);
    (*request.mutable_external_versions())[id] = version;
    return ValueOrDie(broker().DeleteDocuments(request)).results(0).error().message();
  }
  void EraseVersion(const std::string& id) {
    v1::DeleteDocumentsRequest request;
    request.add_ids(id);
    request.set_version_type(v1::VERSION_TYPE_FORCE);
    ASSERT_OK(broker().DeleteDocuments(request));
  }

  StoredVersions DumpVersions() {
    v1::DumpDocumentsRequest request;
    request.set_include_deletions(true);
    StoredVersions stored;
    EXPECT_OK(broker().DumpDocuments(request, [&](const v1::DumpDocumentsResponse& page) {
      for (const v1::Document& document : page.documents()) {
        if (document.has_external_version())
          stored.documents[document.id()] = document.external_version();
      }
      for (const v1::Document& marker : page.delete_markers())
        stored.delete_markers[marker.id()] = marker.external_version();
      stored.has_deletions |= page.has_deletions();
      return absl::OkStatus();
    }));
    return stored;
  }

  TestCluster cluster_{2, Transport::kRemote, /*spares=*/1};
};

TEST_F(ExternalVersionTest, OnlyAHigherVersionIsApplied) {
  EXPECT_EQ(PutVersion("a", 0), "");
  EXPECT_THAT(PutVersion("a", 0), HasSubstr("0 is equal to"));
  EXPECT_EQ(PutVersion("a", UINT64_MAX), "");
  EXPECT_THAT(PutVersion("a", UINT64_MAX - 1, v1::VERSION_TYPE_EXTERNAL_GTE),
              HasSubstr("is lower than"));
  EXPECT_EQ(PutVersion("a", UINT64_MAX, v1::VERSION_TYPE_EXTERNAL_GTE), "");
  EXPECT_EQ(PutVersion("a", 3, v1::VERSION_TYPE_FORCE), "");

  v1::UpsertDocumentsRequest batch = MakeUpsert("a", 7);
  batch.MergeFrom(MakeUpsert("a", 5));
  const v1::UpsertDocumentsResponse response = ValueOrDie(broker().UpsertDocuments(batch));
  EXPECT_FALSE(response.results(0).has_error());
  EXPECT_EQ(response.results(1).error().code(), static_cast<int>(absl::StatusCode::kAborted));
  EXPECT_THAT(Dump(broker()), ElementsAre(Pair("a", R"({"n":7})")));
  const auto get = FromJson<v1::GetDocumentRequest>(R"({"id": "a"})");
  EXPECT_EQ(ValueOrDie(broker().GetDocument(get)).document().external_version(), 7U);
}

TEST_F(ExternalVersionTest, AStaleWriteDoesNotUndoADeleteInEitherOrder) {
  EXPECT_EQ(PutVersion("a", 5), "");
  EXPECT_THAT(DeleteVersion("a", 4), HasSubstr("stale"));
  EXPECT_EQ(DeleteVersion("a", 9), "");
  EXPECT_EQ(DeleteVersion("b", 9), "");
  ASSERT_OK(broker().CompactCollection({}));
  cluster_.Restart();
  for (const char* id : {"a", "b"}) EXPECT_THAT(PutVersion(id, 8), HasSubstr("stale"));
  EXPECT_THAT(Dump(broker()), IsEmpty());
  EXPECT_THAT(ValueOrDie(broker().CheckCollection({})).problems(), IsEmpty());
  EXPECT_EQ(PutVersion("b", 10), "");
  EXPECT_THAT(DumpVersions().delete_markers, ElementsAre(Pair("a", 9)));
}

TEST_F(ExternalVersionTest, UnversionedAndRejectedWritesKeepTheStoredVersion) {
  EXPECT_EQ(PutVersion("a", 5), "");
  Upsert(broker(), {{"a", "{}"}});
  EXPECT_THAT(DumpVersions().documents, ElementsAre(Pair("a", 5)));
  Delete(broker(), {"a"});
  const auto patch = FromJson<v1::UpdateDocumentsRequest>(
      R"({"documents": [{"id": "a", "json": "{}", "externalVersion": 6}]})");
  EXPECT_THAT(ValueOrDie(broker().UpdateDocuments(patch)).results(0).error().message(),
              HasSubstr("no such document"));
  EXPECT_THAT(DumpVersions().delete_markers, ElementsAre(Pair("a", 5)));
  EraseVersion("a");
  EXPECT_EQ(PutVersion("a", 1), "");
}

TEST_F(ExternalVersionTest, ARetryGetsTheFirstResult) {
  v1::UpsertDocumentsRequest request = MakeUpsert("a", 5);
  request.set_request_id("once");
  const std::string first = ValueOrDie(broker().UpsertDocuments(request)).SerializeAsString();
  EXPECT_EQ(DeleteVersion("a", 6), "");
  EXPECT_EQ(ValueOrDie(broker().UpsertDocuments(request)).SerializeAsString(), first);
  EXPECT_THAT(Dump(broker()), IsEmpty());
  request.mutable_documents(0)->set_external_version(7);
  EXPECT_THAT(broker().UpsertDocuments(request), FailsWith(kInvalid, "different batch"));
}

TEST_F(ExternalVersionTest, IncompleteConditionsAreRejected) {
  EXPECT_THAT(PutVersion("a", 1, static_cast<v1::VersionType>(9)), HasSubstr("version_type is 9"));
  const auto send = [&](const std::string& json) {
    return broker().DeleteDocuments(FromJson<v1::DeleteDocumentsRequest>(json));
  };
  EXPECT_THAT(send(R"({"ids": ["a"], "externalVersions": {"b": 1}})"),
              FailsWith(kInvalid, "external_versions has the id 'b'"));
  EXPECT_THAT(ValueOrDie(send(R"({"ids": ["a"], "versionType": "VERSION_TYPE_EXTERNAL"})"))
                  .results(0)
                  .error()
                  .message(),
              HasSubstr("no external version"));
}

TEST_F(ExternalVersionTest, ReshardingKeepsVersionsThatWereWrittenBeforeAndDuringIt) {
  // The long ids spread the delete markers over several pages of changes.
  v1::DeleteDocumentsRequest markers;
  VersionsById expected_markers;
  for (int i = 0; i < 18'000; ++i) {
    markers.add_ids(absl::StrCat(i, std::string(500, 'x')));
    (*markers.mutable_external_versions())[markers.ids(i)] = expected_markers[markers.ids(i)] = i;
  }
  for (const char* id : {"kept", "raised", "deleted", "erased"}) EXPECT_EQ(PutVersion(id, 1), "");
  ASSERT_OK(broker().DeleteDocuments(markers));

  int report_count = 0;
  const auto reshard = FromJson<v1::ReindexCollectionRequest>(R"({"name": "*", "shardCount": 3})");
  ASSERT_OK(broker().ReindexCollection(reshard, [&](const v1::ReindexCollectionResponse& progress) {
    if (progress.copied_documents() < 4 || report_count++ > 0) return absl::OkStatus();
    EXPECT_FALSE(progress.has_collection());
    EXPECT_EQ(PutVersion("raised", 2) + DeleteVersion("deleted", 3) + DeleteVersion("absent", 4),
              "");
    EraseVersion("erased");
    return absl::OkStatus();
  }));
  expected_markers.insert({{"absent", 4}, {"deleted", 3}});
  const StoredVersions stored = DumpVersions();
  EXPECT_THAT(stored.documents, ElementsAre(Pair("kept", 1), Pair("raised", 2)));
  EXPECT_TRUE(stored.delete_markers == expected_markers);
  EXPECT_TRUE(stored.has_deletions);
}

TEST_F(ExternalVersionTest, ARetriedDeleteByFilterCountsEveryAttemptOnce) {
  ASSERT_OK(broker().CreateCollection(FromJson<v1::CreateCollectionRequest>(
      R"({"collection": {"name": "default",
          "schema": {"attributes": [{"name": "n", "type": "ATTRIBUTE_TYPE_NUMBER"}]}}})")));
  Corpus corpus;
  for (int i = 0; i < 20; ++i) corpus[absl::StrCat(i)] = absl::StrCat(R"({"n":)", i, "}");
  Upsert(broker(), corpus);
  auto request =
      FromJson<v1::DeleteByFilterRequest>(R"({"filter": {"text": "n < 15"}, "requestId": "once"})");
  EXPECT_EQ(ValueOrDie(broker().DeleteByFilter(request)).deleted(), 15);

  ASSERT_OK(Reindex(broker(), FromJson<v1::ReindexCollectionRequest>(R"({"shardCount": 3})")));
  cluster_.Restart();
  Upsert(broker(), {{"late", R"({"n": 0})"}});
  EXPECT_EQ(ValueOrDie(broker().DeleteByFilter(request)).deleted(), 16);
  request.clear_request_id();
  EXPECT_EQ(ValueOrDie(broker().DeleteByFilter(request)).deleted(), 0);
}

}  // namespace
}  // namespace fieldstone::broker
