#include "shard/shard.h"

#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <thread>

#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "shard/segment/segment.h"
#include "shard/storage/document_store.h"
#include "tests/shard/fixtures/data_generator.h"
#include "tests/shard/fixtures/fault_injection_env.h"
#include "tests/shard/fixtures/reference_index.h"
#include "tests/shard/fixtures/test_shard.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_directory.h"
#include "tests/support/wait_until.h"

namespace fieldstone::shard {
namespace {

namespace fs = std::filesystem;
using absl::StatusCode;
using std::chrono::milliseconds;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

absl::StatusOr<v1::GetResponse> Get(TestShard& shard, const std::string& id) {
  v1::GetRequest request;
  *request.mutable_target() = shard.target();
  request.set_id(id);
  return shard.shard().Get(request);
}

void ExpectMatchesReference(const TestShard& shard, const ReferenceIndex& reference,
                            DataGenerator& generator) {
  ASSERT_EQ(shard.Acquire()->totals().documents, reference.size());
  for (int i = 0; i < 8; ++i) {
    const SearchPlan plan = MakePlan(generator.MakeRandomRequest());
    ExpectTopHits(reference.Search(plan), plan.k, shard.Search(plan));
  }
}

// Options for small segments, both stored and in memory, that merge continuously.
ShardOptions MakeBusyOptions() {
  return {.refresh_interval = milliseconds(2),
          .quiet_interval = milliseconds(5),
          .segment_source_bytes = 20'000,
          .min_stored_segment_bytes = 12'000};
}

TEST(ShardTest, WritingAnIdAgainReplacesTheDocument) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  const auto first = shard.Write({{"a", R"({"body": "moss"})"}, {"a", R"({"body": "fern"})"}});
  shard.Refresh();
  const auto second = shard.Write({{"a", R"({"body": "ivy", "n": 18446744073709551617})"}});
  EXPECT_FALSE(first.results(0).existed());
  EXPECT_TRUE(first.results(1).existed());
  EXPECT_GT(second.results(0).version(), first.results(1).version());
  EXPECT_EQ(ValueOrDie(Get(shard, "a")).document().json(),
            R"({"body": "ivy", "n": 18446744073709551617})");
  EXPECT_THAT(shard.SearchIds("fern"), ElementsAre("a"));
  shard.Refresh();
  EXPECT_THAT(shard.SearchIds("moss fern"), IsEmpty());
  EXPECT_THAT(shard.SearchIds("ivy"), ElementsAre("a"));

  EXPECT_TRUE(shard.Write({{"a", ""}}).results(0).existed());
  EXPECT_THAT(Get(shard, "a"), FailsWith(StatusCode::kNotFound, "'a'"));
  shard.Reopen();
  EXPECT_GT(shard.Write({{"a", "{}"}}).results(0).version(), second.results(0).version());
}

TEST(ShardTest, AnInvalidDocumentDoesNotFailItsBatch) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  v1::WriteRequest request;
  *request.mutable_target() = shard.target();
  request.set_wait_until_searchable(true);
  for (const auto& [id, json] : {std::pair("a", R"({"body": 7})"), std::pair("b", R"({"id": "x"})"),
                                 std::pair("c", R"({"body": "moss"})")}) {
    v1::Mutation& mutation = *request.add_mutations();
    mutation.set_id(id);
    mutation.set_json(json);
  }
  const v1::WriteResponse response = ValueOrDie(shard.shard().Write(request));
  EXPECT_THAT(response.results(0).error().message(), HasSubstr("body"));
  EXPECT_THAT(response.results(1).error().message(), HasSubstr("'x'"));
  EXPECT_GT(response.results(2).version(), 0);
  EXPECT_EQ(shard.Acquire()->totals().documents, 1);
}

TEST(ShardTest, ASnapshotOutlivesLaterWritesAndMerges) {
  const TempDirectory directory;
  ShardOptions options = TestShard::GetManualOptions();
  options.preload = false;
  TestShard shard(directory.path(), options);
  shard.Write({{"a", R"({"body": "moss"})"}});
  shard.Compact();
  const std::shared_ptr<const Snapshot> before = shard.Acquire();
  shard.Write({{"a", R"({"body": "fern"})"}});
  shard.Compact();

  fieldstone::v1::SearchRequest request;
  request.set_query("moss");
  const SearchPlan plan = MakePlan(request);
  Searcher searcher = ValueOrDie(Searcher::Open(before, plan));
  const std::vector<Hit> hits =
      ValueOrDie(searcher.Search(QueryWeights::From(searcher.statistics())));
  ASSERT_EQ(hits.size(), 1);
  EXPECT_EQ(ValueOrDie(before->Fetch(hits[0].address)).json(), R"({"body": "moss"})");
  EXPECT_NE(before->generation(), shard.Acquire()->generation());
}

TEST(ShardTest, RefreshesAndMergesInTheBackground) {
  const TempDirectory directory;
  TestShard shard(directory.path(), MakeBusyOptions());
  DataGenerator generator(1);
  ReferenceIndex reference;
  for (int i = 0; i < 40; ++i) {
    const auto changes = generator.MakeChanges(150, 1'000'000, 8, /*deletes=*/false);
    shard.Write(changes);
    reference.Write(changes);
  }
  EXPECT_TRUE(WaitUntil([&] {
    const std::shared_ptr<const Snapshot> snapshot = shard.Acquire();
    return snapshot->totals().documents == reference.size() && snapshot->segments().size() <= 3;
  }));
  ExpectMatchesReference(shard, reference, generator);
}

TEST(ShardTest, MatchesAModelThroughWritesMergesAndRestarts) {
  for (uint32_t seed = 1; seed <= 4; ++seed) {
    SCOPED_TRACE(absl::StrCat("seed ", seed));
    const TempDirectory directory;
    TestShard shard(directory.path(), MakeBusyOptions());
    ReferenceIndex reference;
    DataGenerator generator(seed);
    for (int step = 0; step < 150; ++step) {
      const auto changes =
          generator.MakeChanges(1 << generator.NextBelow(9), 500, 8, /*deletes=*/true);
      shard.Write(changes);
      reference.Write(changes);
      const uint32_t action = generator.NextBelow(20);
      if (action == 0) shard.Reopen();
      if (action == 1) shard.Compact();
      if (action == 2) shard.Refresh();
      if (action <= 2) ExpectMatchesReference(shard, reference, generator);
    }
  }
}

TEST(ShardTest, ResultsDoNotDependOnTheHistoryOfWrites) {
  const TempDirectory directory;
  TestShard churned(directory.path() / "churned", MakeBusyOptions());
  DataGenerator generator(1);
  std::map<std::string, std::string> live;
  for (int i = 0; i < 60; ++i) {
    const auto changes = generator.MakeChanges(200, 4000, 2 + i / 4, /*deletes=*/true);
    churned.Write(changes);
    for (const auto& [id, json] : changes) live[id] = json;
  }
  churned.Refresh();
  TestShard fresh(directory.path() / "fresh");
  fresh.Write({live.begin(), live.end()});
  fresh.Refresh();
  ASSERT_GT(fresh.Acquire()->totals().documents, 2000);
  for (int i = 0; i < 300; ++i) {
    const SearchPlan plan = MakePlan(generator.MakeRandomRequest());
    EXPECT_EQ(FormatExactHits(churned.Search(plan)), FormatExactHits(fresh.Search(plan)));
  }
}

TEST(ShardTest, LosingPowerLosesNoAcknowledgedWriteAndUndoesNoDeletion) {
  const TempDirectory directory;
  const FaultInjectionEnv fault_env;
  ShardOptions options = MakeBusyOptions();
  options.env = fault_env.env();
  TestShard shard(directory.path() / "running", options);
  ReferenceIndex reference;
  DataGenerator generator(1);
  for (int step = 0; step < 120; ++step) {
    const auto changes =
        generator.MakeChanges(1 << generator.NextBelow(9), 700, 8, /*deletes=*/true);
    shard.Write(changes);
    reference.Write(changes);
    if (generator.NextBelow(30) == 0) shard.Compact();
    if (step % 4 != 0) continue;
    SCOPED_TRACE(absl::StrCat("step ", step));
    // Meanwhile segments are being built, stored and merged.
    std::this_thread::sleep_for(milliseconds(generator.NextBelow(2) * generator.NextBelow(10)));
    fault_env.CopySyncedData(directory.path() / "running", directory.path() / "crash_image");
    ExpectMatchesReference(TestShard(directory.path() / "crash_image"), reference, generator);
    fs::remove_all(directory.path() / "crash_image");
  }
}

TEST(ShardTest, SearchesAreExactWhileOthersWriteAndPagesAreEvicted) {
  const TempDirectory directory;
  TestShard shard(directory.path(), MakeBusyOptions(), /*memory_bytes=*/512 << 10);
  DataGenerator generator(1);
  shard.Write(generator.MakeChanges(12'000, 20'000, 12, /*deletes=*/false));
  shard.Compact();
  ASSERT_GT(shard.Acquire()->segments()[0].segment->info().bytes(), 1 << 20);

  std::atomic<bool> done = false;
  const auto search = [&](uint32_t seed) {
    DataGenerator requests(seed);
    for (int i = 0; i < 50 || !done; ++i) {
      const SearchPlan plan = MakePlan(requests.MakeRandomRequest());
      Searcher searcher = ValueOrDie(Searcher::Open(shard.Acquire(), plan));
      const QueryWeights weights = QueryWeights::From(searcher.statistics());
      const std::vector<Hit> hits = ValueOrDie(searcher.Search(weights));
      EXPECT_EQ(FormatExactHits(hits), FormatExactHits(ValueOrDie(searcher.Search(
                                           weights, {.evaluation = EvaluationMode::kExhaustive}))));
      if (hits.empty()) continue;
      EXPECT_EQ(ValueOrDie(searcher.snapshot()->Fetch(hits[0].address)).id(), hits[0].id);
    }
  };
  const std::jthread first(search, 2);
  const std::jthread second(search, 3);
  for (int i = 0; i < 60; ++i)
    shard.Write(generator.MakeChanges(100, 20'000, 12, /*deletes=*/true));
  done = true;
}

TEST(ShardTest, ListsTheLiveTermsOfAllSegments) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  shard.Write({{"a", R"({"body": "moss fern"})"}, {"b", R"({"title": "moss", "body": "moss"})"}});
  shard.Refresh();
  shard.Write({{"a", ""}, {"c", R"({"body": "ash moss"})"}});
  shard.Refresh();
  std::vector<std::string> terms;
  ASSERT_OK(shard.Acquire()->ForEachTerm([&](std::string_view term, uint64_t df) {
    terms.push_back(absl::StrCat(std::string(term), " ", df));
    return true;
  }));
  EXPECT_THAT(terms, ElementsAre("ash 1", "moss 2"));
}

TEST(ShardTest, RebuildsSegmentsOfAnotherAnalyzerVersion) {
  const TempDirectory directory;
  TestShard(directory.path()).Write({{"a", R"({"body": "moss"})"}});
  uint64_t old_segment = 0;
  {
    Resources resources;
    const std::unique_ptr<Database> database =
        ValueOrDie(Database::Open(directory.path(), resources));
    DocumentStore documents(*database, 1);
    storage::v1::Manifest manifest = ValueOrDie(documents.ReadManifest());
    old_segment = manifest.segments(0).id();
    manifest.set_analyzer_version("another");
    ASSERT_OK(documents.CommitManifest(manifest, {}));
  }
  const TestShard shard(directory.path());
  EXPECT_THAT(shard.SearchIds("moss"), ElementsAre("a"));
  EXPECT_NE(shard.Acquire()->segments()[0].segment->info().id(), old_segment);
}

TEST(ShardTest, MergesAndDropsReclaimDiskSpace) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  DataGenerator generator(1);
  shard.Write(generator.MakeChanges(20'000, 1'000'000, 20, /*deletes=*/false));
  shard.Compact();
  const uint64_t full = shard.shard().GetShardStats().disk_bytes();
  for (int i = 0; i < 3; ++i) {
    shard.Write({{"extra", R"({"body": "moss"})"}});
    shard.Compact();
  }
  EXPECT_LT(shard.shard().GetShardStats().disk_bytes(), full * 11 / 10);

  v1::StoreCatalogRequest drop;
  // An exclusive update, as the first shard gets. Another shard would keep the documents unless the
  // catalog had a tombstone.
  drop.set_exclusive(true);
  drop.mutable_catalog()->set_revision(2);
  drop.mutable_catalog()->add_shard_uids(shard.target().shard_uid());
  ASSERT_OK(shard.shard().StoreCatalog(drop));
  EXPECT_THAT(Get(shard, "extra"), FailsWith(StatusCode::kAborted, "revision 2"));
  EXPECT_TRUE(WaitUntil([&] { return shard.shard().GetShardStats().disk_bytes() < full / 10; }));
}

TEST(ShardTest, AbortedRequestsCarryTheirReason) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  const v1::Target valid_target = shard.target();
  const auto get_reason = [&] {
    const absl::Status status = Get(shard, "a").status();
    EXPECT_EQ(status.code(), StatusCode::kAborted);
    shard.target() = valid_target;
    return GetReasonName(status);
  };
  shard.target().set_shard_uid(valid_target.shard_uid() + 1);
  EXPECT_EQ(get_reason(), "WRONG_SHARD");
  shard.target().set_catalog_revision(2);
  EXPECT_EQ(get_reason(), "STALE_CATALOG");
  shard.target().set_incarnation(shard.shard().Describe().marks().incarnation() + 1);
  EXPECT_EQ(get_reason(), "SHARD_RESTARTED");

  v1::StoreCatalogRequest update;
  update.set_exclusive(true);
  *update.mutable_catalog() = shard.shard().Describe().catalog();
  EXPECT_EQ(GetReasonName(shard.shard().StoreCatalog(update)), "CATALOG_CONFLICT");
}

TEST(ShardTest, AnIdleCollectionDoesNotKeepAnothersDeletedDocuments) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  DataGenerator generator(1);
  auto changes = generator.MakeChanges(20'000, 1'000'000, 20, /*deletes=*/false);
  shard.Write(changes);
  shard.Compact();
  const uint64_t full = shard.shard().GetShardStats().disk_bytes();

  v1::StoreCatalogRequest add;
  *add.mutable_catalog() = shard.shard().Describe().catalog();
  add.mutable_catalog()->set_revision(2);
  add.mutable_catalog()->add_collections()->set_id(2);
  ASSERT_OK(shard.shard().StoreCatalog(add));
  shard.target().set_catalog_revision(2);

  for (auto& [id, json] : changes) json.clear();
  shard.Write(changes);
  shard.Compact();
  EXPECT_LT(shard.shard().GetShardStats().disk_bytes(), full / 10);
}

TEST(ShardTest, AMissingDatabaseIsNotOpenedAsEmpty) {
  const TempDirectory directory;
  TestShard(directory.path()).Write({{"a", R"({"body": "moss"})"}});
  const fs::path current = directory.path() / "rocksdb" / "CURRENT";
  fs::rename(current, directory.path() / "lost");
  Resources resources;
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT(Shard::Open(directory.path(), resources),
                FailsWith(StatusCode::kInternal, "restore"));
  }
  fs::rename(directory.path() / "lost", current);
  EXPECT_THAT(TestShard(directory.path()).SearchIds("moss"), ElementsAre("a"));
}

TEST(ShardTest, ReportsACorruptSegmentInsteadOfServingIt) {
  const TempDirectory directory;
  DataGenerator generator(1);
  TestShard(directory.path())
      .Write(generator.MakeChanges(5000, 4'000'000'000, 20, /*deletes=*/false));
  for (const fs::directory_entry& file : fs::directory_iterator(directory.path() / "rocksdb")) {
    if (file.path().extension() != ".sst" || file.file_size() < 100'000) continue;
    std::fstream(file.path(), std::ios::in | std::ios::out | std::ios::binary).seekp(1000)
        << "????";
  }
  const TestShard shard(directory.path());
  fieldstone::v1::SearchRequest request;
  request.set_query("stone");
  request.set_page_size(kMaxHits);
  const SearchPlan plan = MakePlan(request);
  Searcher searcher = ValueOrDie(Searcher::Open(shard.Acquire(), plan));
  EXPECT_THAT(searcher.Search(QueryWeights::From(searcher.statistics())),
              FailsWith(StatusCode::kDataLoss, "page 0 of segment"));
}

TEST(ShardTest, RejectsALockedUnsupportedOrForeignDirectory) {
  const TempDirectory directory;
  Resources resources;
  const auto open = [&](const char* name) {
    return Shard::Open(directory.path() / name, resources);
  };
  {
    const TestShard running(directory.path() / "shard");
    EXPECT_THAT(open("shard"), FailsWith(StatusCode::kFailedPrecondition, "locked"));
  }
  std::ofstream(directory.path() / "shard" / "FORMAT") << "fieldstone shard format 99\n";
  EXPECT_THAT(open("shard"), FailsWith(StatusCode::kFailedPrecondition, "upgrade"));
  std::ofstream(directory.path() / "shard" / "FORMAT") << "fieldstone shard format 1\n";
  EXPECT_THAT(open("shard"),
              FailsWith(StatusCode::kFailedPrecondition, "has shard format 1, expected 2 to 3"));
  EXPECT_THAT(open("."), FailsWith(StatusCode::kFailedPrecondition, "not empty"));
}

}  // namespace
}  // namespace fieldstone::shard
