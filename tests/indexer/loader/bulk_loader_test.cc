#include "indexer/loader/bulk_loader.h"

#include <atomic>
#include <deque>
#include <future>
#include <map>
#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/mutex.h"
#include "indexer/formats/document_file.h"
#include "indexer/loader/upsert_pipeline.h"
#include "tests/indexer/test_files.h"
#include "tests/support/status_matchers.h"
#include "tests/support/wait_until.h"

namespace fieldstone::indexer {
namespace {

using namespace std::literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Applies a batch when its response is read, and rejects the id "rejected".
class FakeClient : public Client {
 public:
  // Called before each response. An error ends the stream.
  std::function<absl::Status()> before_response = absl::OkStatus;
  std::vector<std::string> applied;
  std::vector<std::string> applied_at_refresh;
  std::atomic<size_t> max_in_flight = 0;
  std::map<std::string, std::set<std::string>>
      request_ids;  // By the id of a batch's first document.
  bool created = false;
  // If set, the collection exists and is empty, and this is called for each get.
  std::function<void()> on_get;

  std::unique_ptr<UpsertStream> StreamUpsertDocuments() override {
    return std::make_unique<Stream>(*this);
  }
  absl::StatusOr<v1::GetCollectionResponse> GetCollection(
      const v1::GetCollectionRequest&) override {
    if (on_get) return v1::GetCollectionResponse();
    return absl::NotFoundError("no such collection");
  }
  absl::StatusOr<v1::GetDocumentResponse> GetDocument(const v1::GetDocumentRequest&) override {
    on_get();
    return absl::NotFoundError("no such document");
  }
  absl::StatusOr<v1::CreateCollectionResponse> CreateCollection(
      const v1::CreateCollectionRequest&) override {
    created = true;
    return v1::CreateCollectionResponse();
  }
  absl::StatusOr<v1::RefreshCollectionResponse> RefreshCollection(
      const v1::RefreshCollectionRequest&) override {
    applied_at_refresh = applied;
    return v1::RefreshCollectionResponse();
  }

  absl::Status Search(const v1::SearchRequest&, std::chrono::milliseconds,
                      v1::SearchResponse&) override {
    return MakeUnexpectedCallError();
  }
#define UNEXPECTED_CALL(name)                                                  \
  absl::StatusOr<v1::name##Response> name(const v1::name##Request&) override { \
    return MakeUnexpectedCallError();                                          \
  }
  UNEXPECTED_CALL(UpsertDocuments)
  UNEXPECTED_CALL(DeleteDocuments)
  UNEXPECTED_CALL(ListCollections)
  UNEXPECTED_CALL(DeleteCollection)
  UNEXPECTED_CALL(CompactCollection)
  UNEXPECTED_CALL(GetStatus)
  UNEXPECTED_CALL(UpdateDocuments)
  UNEXPECTED_CALL(UpdateCollection)
  UNEXPECTED_CALL(UpdateAliases)
  UNEXPECTED_CALL(CheckCollection)
  UNEXPECTED_CALL(Analyze)
  UNEXPECTED_CALL(DeleteByFilter)
#define UNEXPECTED_SEARCH(name)                                                                \
  absl::StatusOr<v1::name##Response> name(const v1::name##Request&, std::chrono::milliseconds) \
      override {                                                                               \
    return MakeUnexpectedCallError();                                                          \
  }
  UNEXPECTED_SEARCH(MultiSearch)
  UNEXPECTED_SEARCH(Explain)
  UNEXPECTED_SEARCH(ExtractFeatures)
  UNEXPECTED_SEARCH(GatherEvidence)
  absl::Status DumpDocuments(const v1::DumpDocumentsRequest&,
                             const Visitor<v1::DumpDocumentsResponse>&) override {
    return MakeUnexpectedCallError();
  }
  absl::Status ReindexCollection(const v1::ReindexCollectionRequest&,
                                 const Visitor<v1::ReindexCollectionResponse>&) override {
    return MakeUnexpectedCallError();
  }
#undef UNEXPECTED_CALL
#undef UNEXPECTED_SEARCH

 private:
  static absl::Status MakeUnexpectedCallError() {
    return absl::UnimplementedError("not a loader's call");
  }

  class Stream : public UpsertStream {
   public:
    explicit Stream(FakeClient& client) : client_(client) {}

    bool Send(const v1::UpsertDocumentsRequest& batch) override {
      const MutexLock lock(mutex_);
      batches_.push_back(batch);
      client_.request_ids[batch.documents(0).id()].insert(batch.request_id());
      client_.max_in_flight = std::max(client_.max_in_flight.load(), batches_.size());
      return true;
    }

    absl::StatusOr<v1::UpsertDocumentsResponse> Receive() override {
      if (absl::Status status = client_.before_response(); !status.ok()) return status;
      const MutexLock lock(mutex_);
      v1::UpsertDocumentsResponse response;
      for (const v1::Document& document : batches_.at(0).documents()) {
        v1::WriteResult& result = *response.add_results();
        if (document.id() == "rejected") {
          result.mutable_error()->set_message("the server said no");
        } else {
          client_.applied.push_back(document.id());
        }
      }
      batches_.pop_front();
      return response;
    }

   private:
    FakeClient& client_;
    Mutex mutex_;
    std::deque<v1::UpsertDocumentsRequest> batches_ ABSL_GUARDED_BY(mutex_);
  };
};

std::string MakeDocumentLine(const std::string& id) {
  return absl::StrCat(R"({"id": ")", id, R"(", "title": "T"})", "\n");
}

class BulkLoaderTest : public FileTest {
 protected:
  LoadResult Load(const std::vector<std::string>& paths) {
    options_.listener.on_rejection = [&](const std::string& text) { rejections_.push_back(text); };
    options_.listener.on_notice = [&](const std::string& text) { notices_.push_back(text); };
    return LoadFiles(client_, paths, options_);
  }

  // Writes a file of `count` pages, each of which will be a batch, and notes their ids.
  std::string WriteBatches(int count) {
    options_.batch.bytes = 1;
    std::string text;
    for (int i = 0; i < count; ++i) text += MakeDocumentLine(ids_.emplace_back(std::to_string(i)));
    return Write("pages", text);
  }

  FakeClient client_;
  LoadOptions options_;
  std::vector<std::string> ids_;
  std::vector<std::string> rejections_;
  std::vector<std::string> notices_;
};

TEST_F(BulkLoaderTest, ReportsEachBadLineAndFileAndLoadsTheRest) {
  const LoadResult result =
      Load({Write("one", "{\n" + MakeDocumentLine("a") + "\n{\"title\": \"T\"}\n[1]\n" +
                             MakeDocumentLine("b")),
            GetPath("gone"),
            Write("two", R"({"id": 7, "body": "B"})"
                         "\n" +
                             MakeDocumentLine("rejected"))});

  EXPECT_OK(result.status);
  EXPECT_THAT(client_.applied_at_refresh, ElementsAre("a", "b", "7"));
  EXPECT_THAT(rejections_, testing::UnorderedElementsAre(
                               HasSubstr("one:1: "), HasSubstr("one:4: the document has no \"id\""),
                               HasSubstr("one:5: "), HasSubstr("gone: cannot be read"),
                               HasSubstr("two:2: the server said no")));
  EXPECT_EQ(result.counts.indexed, 3);
  EXPECT_EQ(result.counts.rejected_line_count, 4);
  EXPECT_EQ(result.counts.rejected_file_count, 1);
}

TEST_F(BulkLoaderTest, ReportsOneErrorForAFileOfUnknownFormat) {
  std::string table;
  for (int i = 0; i < 50; ++i) table += "a,b\n";
  Load({Write("table", table)});
  EXPECT_THAT(rejections_, ElementsAre(HasSubstr("table: is not JSON")));
  EXPECT_FALSE(client_.created);
}

TEST_F(BulkLoaderTest, RejectsAnOversizedDocumentAndContinues) {
  Load({Write("big",
              MakeDocumentLine(std::string(kMaxDocumentBytes, 'x')) + MakeDocumentLine("a"))});
  EXPECT_THAT(rejections_, ElementsAre(AllOf(HasSubstr("big:1: "), HasSubstr("16 MiB"))));
  EXPECT_THAT(client_.applied, ElementsAre("a"));
}

TEST_F(BulkLoaderTest, SendsNothingFromAFileWithNoSearchedField) {
  Load({Write("bad", R"({"id": "a", "text": "x", "name": "y"})"),
        Write("good", R"({"id": "b", "title": "T", "year": 1})")});
  EXPECT_THAT(rejections_, ElementsAre(AllOf(HasSubstr(R"("name", "text")"),
                                             HasSubstr("title, summary, headings, body"))));
  EXPECT_THAT(client_.applied, ElementsAre("b"));
  EXPECT_THAT(notices_, ElementsAre(testing::EndsWith(R"(not searched: "year")")));
}

TEST_F(BulkLoaderTest, KeepsTheOrderOfLeadingDocumentsWithoutText) {
  Load({Write("f",
              "{\"id\": \"a\"}\n{\"id\": \"b\"}\n" + MakeDocumentLine("c") + "{\"id\": \"d\"}\n")});
  EXPECT_THAT(rejections_, IsEmpty());
  EXPECT_THAT(client_.applied, ElementsAre("a", "b", "c", "d"));
}

TEST_F(BulkLoaderTest, BoundsTheBufferOfLeadingRecords) {
  const std::string line = R"({"id": "a", "text": ")" + std::string(1 << 20, 'x') + "\"}\n";
  std::string text;
  while (text.size() <= DocumentFile::kMaxBufferedBytes) text += line;
  Load({Write("f", text + MakeDocumentLine("late"))});
  EXPECT_THAT(rejections_, ElementsAre(HasSubstr("no document in the first 32 lines")));
  EXPECT_THAT(client_.applied, IsEmpty());
}

TEST_F(BulkLoaderTest, CreatesTheCollectionForEmptyInput) {
  EXPECT_OK(Load({Write("empty", "\n")}).status);
  EXPECT_TRUE(client_.created);
}

TEST_F(BulkLoaderTest, PipelinesABoundedNumberOfBatches) {
  client_.before_response = [] {
    std::this_thread::sleep_for(5ms);
    return absl::OkStatus();
  };
  EXPECT_OK(Load({WriteBatches(40)}).status);
  EXPECT_GT(client_.max_in_flight, 1);
  EXPECT_LE(client_.max_in_flight, UpsertPipeline::kMaxInFlightBatches);
}

TEST_F(BulkLoaderTest, ResendsUnacknowledgedBatchesInOrderAfterEachOutage) {
  int outages = 0;
  options_.retry.on_outage = [&](const absl::Status&) { ++outages; };
  client_.before_response = [calls = 0]() mutable {
    return ++calls % 7 >= 5 ? absl::UnavailableError("shard 1 is down") : absl::OkStatus();
  };
  const LoadResult result = Load({WriteBatches(20)});
  EXPECT_OK(result.status);
  EXPECT_EQ(client_.applied_at_refresh, ids_);
  EXPECT_EQ(result.counts.indexed, 20);
  EXPECT_EQ(outages, 4);
  std::set<std::string> distinct;
  for (const auto& [id, request_ids] : client_.request_ids) {
    ASSERT_THAT(request_ids, testing::SizeIs(1)) << "a resent batch changed its request id";
    distinct.insert(*request_ids.begin());
  }
  EXPECT_EQ(distinct.size(), 20);
}

TEST_F(BulkLoaderTest, FailsAfterTheRetryTimeout) {
  options_.retry.timeout = 100ms;
  client_.before_response = [] { return absl::UnavailableError("shard 1 is down"); };
  const auto start = Clock::now();
  EXPECT_THAT(Load({WriteBatches(20)}).status,
              FailsWith(absl::StatusCode::kUnavailable, "shard 1"));
  EXPECT_GE(Clock::now() - start, 100ms);
}

TEST_F(BulkLoaderTest, DoesNotRetryOtherErrors) {
  int calls = 0;
  client_.before_response = [&] { return absl::DataLossError(absl::StrCat("call ", ++calls)); };
  EXPECT_THAT(Load({WriteBatches(20)}).status, FailsWith(absl::StatusCode::kDataLoss, "call 1"));
  EXPECT_EQ(calls, 1);
}

TEST_F(BulkLoaderTest, GetsStoredPagesConcurrently) {
  constexpr int kPages = 30;
  for (int i = 0; i < kPages; ++i) Write(absl::StrCat("site/", i, ".md"), "# Title");
  std::atomic<int> gets = 0;
  client_.on_get = [&] {
    ++gets;
    EXPECT_TRUE(WaitUntil([&] { return gets == kPages; }));
  };
  EXPECT_EQ(Load({GetPath("site")}).counts.indexed, kPages);
  EXPECT_EQ(gets, kPages);
}

TEST_F(BulkLoaderTest, SendsAPartialBatchWhileAPipeIsIdle) {
  Pipe pipe;
  std::promise<void> acknowledged;
  options_.listener.on_progress = [&](const LoadCounts& counts) {
    if (counts.indexed == 1) acknowledged.set_value();
  };
  pipe.Write(MakeDocumentLine("a"));
  auto load = std::async(std::launch::async, [&] { return Load({pipe.path()}); });
  EXPECT_EQ(acknowledged.get_future().wait_for(20s), std::future_status::ready);
  pipe.Write(MakeDocumentLine("b"));
  pipe.Close();
  EXPECT_EQ(load.get().counts.indexed, 2);
}

}  // namespace
}  // namespace fieldstone::indexer
