// Random operations on a cluster and on a map, which must never differ.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "google/protobuf/util/message_differencer.h"
#include "gtest/gtest.h"
#include "tests/broker/fixtures/test_cluster.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::broker {
namespace {

// Documents as their keys' JSON values, so that an update is an assignment.
class Model {
 public:
  using Keys = std::map<std::string, std::string>;

  static std::string ToJson(const Keys& keys) {
    std::string json;
    for (const auto& [key, value] : keys)
      absl::StrAppend(&json, json.empty() ? "" : ",", "\"", key, "\":", value);
    return "{" + json + "}";
  }

  uint64_t GetVersion(const std::string& id) const {
    return documents.contains(id) ? documents.at(id).version : 0;
  }
  Corpus GetLiveDocuments() const {
    Corpus corpus;
    for (const auto& [id, document] : documents) corpus[id] = ToJson(document.keys);
    return corpus;
  }

  struct Document {
    Keys keys;
    uint64_t version = 0;
  };
  std::map<std::string, Document> documents;
};

class RandomHistory {
 public:
  RandomHistory(uint32_t seed, Transport transport)
      : text_(seed), cluster_(1 + text_.NextInt(3), transport, /*spares=*/2) {
    Upsert(broker(), {});
  }

  void RunStep() {
    const int choice = text_.NextInt(100);
    if (choice < 35)
      return WriteRandomDocuments<v1::UpsertDocumentsRequest>(&Client::UpsertDocuments,
                                                              /*patch=*/false);
    if (choice < 55)
      return WriteRandomDocuments<v1::UpdateDocumentsRequest>(&Client::UpdateDocuments,
                                                              /*patch=*/true);
    if (choice < 70) return DeleteRandomDocuments();
    if (choice < 80)
      return retries_.empty() ? void() : retries_[text_.NextInt(std::ssize(retries_))]();
    if (choice < 83) return cluster_.Restart();
    if (choice < 86) return Reshard();
    if (choice < 89) {
      ASSERT_OK(broker().CompactCollection({}));
    } else if (choice < 92) {
      ASSERT_OK(
          broker().CheckCollection(FromJson<v1::CheckCollectionRequest>(R"({"rebuild": true})")));
    } else if (choice < 95) {
      v1::UpdateCollectionRequest update;
      update.set_serving_profile_name(serving_profile_ =
                                          text_.NextInt(2) == 0 ? "site" : "default");
      ASSERT_OK(broker().UpdateCollection(update));
    } else {
      CompareWithModel();
    }
  }

  void CompareWithModel() {
    const Corpus live = model_.GetLiveDocuments();
    ASSERT_OK(broker().RefreshCollection({}));
    const Corpus dumped = Dump(broker());
    ASSERT_EQ(dumped.size(), live.size());
    for (const auto& [id, json] : live) {
      // An update keeps the order of keys, which the model does not.
      ASSERT_TRUE(google::protobuf::util::MessageDifferencer::Equals(
          FromJson<google::protobuf::Struct>(dumped.at(id)),
          FromJson<google::protobuf::Struct>(json)))
          << id;
    }
    EXPECT_THAT(ValueOrDie(broker().CheckCollection({})).problems(), testing::IsEmpty());
    const std::string fresh = absl::StrCat("fresh", ++comparison_count_);
    Upsert(reference_.broker(), dumped, fresh);
    for (int i = 0; i < 15; ++i) {
      v1::SearchRequest query = text_.Query();
      const std::vector<std::string> hits = FormatHits(broker(), query);
      query.set_collection(fresh);
      if (query.ranking_case() == v1::SearchRequest::RANKING_NOT_SET)
        query.set_profile_name(serving_profile_);
      ASSERT_EQ(hits, FormatHits(reference_.broker(), query)) << query.DebugString();
      hit_count_ += hits.size();
    }
  }

  size_t hit_count() const { return hit_count_; }

 private:
  Broker& broker() { return cluster_.broker(); }
  std::string MakeRandomId() { return absl::StrCat("doc", text_.NextInt(400)); }

  std::optional<uint64_t> MakeRandomCondition(const std::string& id) {
    if (text_.NextInt(4) != 0) return std::nullopt;
    // No document ever has the last of these.
    return std::array<uint64_t, 3>{model_.GetVersion(id), 0, UINT64_MAX / 2}[text_.NextInt(3)];
  }

  Model::Keys MakeRandomKeys(bool patch) {
    // Average lengths swing more than tenfold from one stretch of writes to the next.
    const int max_word_count = (batch_count_ / 12) % 2 == 0 ? 4 : 120;
    Model::Keys keys;
    for (const char* field : {"title", "summary", "headings", "body"}) {
      if (text_.NextInt(3) != 0) {
        keys[field] = "\"" + text_.Words(0, field[0] == 't' ? 3 : max_word_count) + "\"";
      } else if (patch && text_.NextInt(2) == 0) {
        keys[field] = "null";
      }
    }
    return keys;
  }

  // Sends the batch now, and keeps it to be sent again.
  template <typename Request, typename Call>
  auto SendAndRecordRetry(Request request, Call call) {
    request.set_request_id(absl::StrCat("batch", ++batch_count_));
    request.set_wait_until_searchable(text_.NextInt(2) == 0);
    auto response = ValueOrDie((broker().*call)(request));
    retries_.push_back([this, request, call, first = response.DebugString()] {
      EXPECT_EQ(ValueOrDie((broker().*call)(request)).DebugString(), first);
    });
    return response;
  }

  template <typename Request, typename Call>
  void WriteRandomDocuments(Call call, bool patch) {
    Request request;
    std::vector<Model::Keys> contents(1 + text_.NextInt(60));
    for (Model::Keys& keys : contents) {
      v1::Document& document = *request.add_documents();
      document.set_id(MakeRandomId());
      document.set_json(Model::ToJson(keys = MakeRandomKeys(patch)));
      if (const auto version = MakeRandomCondition(document.id()))
        document.set_if_version(*version);
    }
    const auto response = SendAndRecordRetry(request, call);
    for (int i = 0; i < request.documents_size(); ++i) {
      const v1::Document& sent = request.documents(i);
      const v1::WriteResult& result = response.results(i);
      const uint64_t version = model_.GetVersion(sent.id());
      const bool allowed =
          (!sent.has_if_version() || sent.if_version() == version) && (!patch || version != 0);
      ASSERT_EQ(result.has_error(), !allowed) << result.DebugString();
      ASSERT_EQ(result.existed(), version != 0);
      if (!allowed) continue;
      ASSERT_GT(result.version(), version);
      Model::Document& document = model_.documents[sent.id()];
      document.version = result.version();
      if (!patch) document.keys.clear();
      for (const auto& [key, value] : contents[i]) document.keys[key] = value;
      std::erase_if(document.keys, [](const auto& item) { return item.second == "null"; });
    }
  }

  void DeleteRandomDocuments() {
    v1::DeleteDocumentsRequest request;
    for (int count = 1 + text_.NextInt(50); count > 0; --count) {
      const std::string& id = *request.add_ids() = MakeRandomId();
      if (const auto version = MakeRandomCondition(id))
        (*request.mutable_if_versions())[id] = *version;
    }
    const auto response = SendAndRecordRetry(request, &Client::DeleteDocuments);
    for (const v1::WriteResult& result : response.results()) {
      const uint64_t version = model_.GetVersion(result.id());
      const auto condition = request.if_versions().find(result.id());
      const bool allowed = condition == request.if_versions().end() || condition->second == version;
      ASSERT_EQ(result.has_error(), !allowed);
      ASSERT_EQ(result.existed(), version != 0);
      if (allowed) model_.documents.erase(result.id());
    }
  }

  void Reshard() {
    v1::ReindexCollectionRequest request;
    request.set_shard_count(1 + text_.NextInt(std::ssize(cluster_.addresses())));
    ASSERT_OK(Reindex(broker(), request));
    ASSERT_OK(broker().DumpDocuments({}, [this](const v1::DumpDocumentsResponse& page) {
      for (const v1::Document& document : page.documents()) {
        EXPECT_GT(document.version(),
                  std::exchange(model_.documents.at(document.id()).version, document.version()));
      }
      return absl::OkStatus();
    }));
  }

  RandomText text_;
  TestCluster cluster_;
  TestCluster reference_{1, Transport::kInProcess};
  Model model_;
  std::string serving_profile_ = "default";
  std::vector<std::function<void()>> retries_;
  int batch_count_ = 0;
  int comparison_count_ = 0;
  size_t hit_count_ = 0;
};

class ModelTest : public testing::TestWithParam<int> {};

// For other histories: --gtest_shuffle --gtest_repeat=N.
TEST_P(ModelTest, AnyHistoryGivesTheResultsOfAFreshIndex) {
  const bool shuffled = GTEST_FLAG_GET(shuffle);
  const uint32_t seed =
      GetParam() + (shuffled ? 10 * testing::UnitTest::GetInstance()->random_seed() : 0);
  SCOPED_TRACE(absl::StrCat("seed ", seed));
  RandomHistory history(seed, seed % 2 == 0 ? Transport::kInProcess : Transport::kRemote);
  for (int step = 0; step < 120; ++step)
    ASSERT_NO_FATAL_FAILURE(history.RunStep()) << "step " << step;
  history.CompareWithModel();
  EXPECT_GT(history.hit_count(), 100U);
}

INSTANTIATE_TEST_SUITE_P(, ModelTest, testing::Range(1, 5));

}  // namespace
}  // namespace fieldstone::broker
