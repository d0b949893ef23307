#include "shard/searcher.h"

#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "fieldstone/v1/collection.pb.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "shard/segment/kernels/kernel_dispatch.h"
#include "tests/shard/fixtures/data_generator.h"
#include "tests/shard/fixtures/reference_index.h"
#include "tests/shard/fixtures/test_shard.h"
#include "tests/support/from_json.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_directory.h"

namespace fieldstone::shard {
namespace {

using ::fieldstone::v1::SearchRequest;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

// Returns the number of requests that had hits, because comparing empty lists proves nothing.
int ExpectPruningToBeExact(const TestShard& shard, DataGenerator& generator, int request_count) {
  int nonempty_count = 0;
  for (int i = 0; i < request_count; ++i) {
    const SearchRequest request = generator.MakeRandomRequest();
    SCOPED_TRACE(request.ShortDebugString());
    const SearchPlan plan = MakePlan(request);
    const auto expected =
        FormatExactHits(shard.Search(plan, {.evaluation = EvaluationMode::kExhaustive}));
    for (const Kernels* kernels : GetSupportedKernels()) {
      EXPECT_EQ(FormatExactHits(shard.Search(plan, {.kernels = kernels})), expected)
          << kernels->name;
    }
    nonempty_count += expected.empty() ? 0 : 1;
  }
  return nonempty_count;
}

TEST(SearcherTest, FollowsTheRankingRules) {
  for (uint32_t seed = 1; seed <= 4; ++seed) {
    const TempDirectory directory;
    TestShard shard(directory.path());
    ReferenceIndex reference;
    DataGenerator generator(seed);
    for (int segment = 0; segment < 3; ++segment) {
      const auto changes = generator.MakeChanges(250, 600, 8, /*deletes=*/true);
      shard.Write(changes);
      reference.Write(changes);
      shard.Refresh();
    }
    if (seed % 2 == 0) shard.Compact();
    size_t hits = 0;
    for (int i = 0; i < 250; ++i) {
      const SearchRequest request = generator.MakeRandomRequest();
      SCOPED_TRACE(absl::StrCat("seed ", seed, ": ", request.ShortDebugString()));
      const SearchPlan plan = MakePlan(request);
      const std::vector<Hit> found = shard.Search(plan);
      ExpectTopHits(reference.Search(plan), plan.k, found);
      hits += found.size();
    }
    EXPECT_GT(hits, 2000);
  }
}

TEST(SearcherTest, RanksACjkWordAboveItsScatteredCharacters) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  shard.Write({{"scattered", R"({"body": "旅馆有地图。书"})"},
               {"word", R"({"body": ["周末", "我们下午去图书馆看报纸"]})"},
               {"other", R"({"body": "明天可能下雨"})"}});
  shard.Refresh();
  EXPECT_THAT(shard.SearchIds("图书馆"), ElementsAre("word", "scattered"));
  EXPECT_THAT(shard.SearchIds("图书"), ElementsAre("word", "scattered"));
  EXPECT_THAT(shard.SearchIds(R"("图书馆")"), ElementsAre("word"));
}

TEST(SearcherTest, APhraseOfStopWordsMatchesByTermAndWithinOneValue) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  shard.Write({{"plain", R"({"body": "To be, or not to be"})"},
               {"pairs", R"({"body": "be or. Or not. Not to. To be"})"},
               {"values", R"({"body": ["to be or", "not to be"]})"}});
  shard.Refresh();
  shard.Write({{"stems", R"({"title": "to beings or not to being"})"},
               {"fields", R"({"title": "to be or", "body": "not to be"})"}});
  for (const bool merged : {false, true}) {
    merged ? shard.Compact() : shard.Refresh();
    EXPECT_THAT(shard.SearchIds(R"("to be or not to be")"), ElementsAre("stems", "plain"));
    EXPECT_THAT(shard.SearchIds(R"("to beings or not" -title:to)"), ElementsAre("plain"));
    EXPECT_THAT(shard.SearchIds(R"("or be")"), IsEmpty());
  }
}

TEST(SearcherTest, StopWordPhraseScoresOnlyDocumentsWithItsCommonGrams) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  std::vector<std::pair<std::string, std::string>> changes{
      {"best", R"({"body": "not to be"})"}, {"worst", R"({"body": "it was not to be, he said"})"}};
  for (int i = 0; i < 5000; ++i) {
    changes.emplace_back(absl::StrCat(i), R"({"body": "to be but not"})");
  }
  shard.Write(changes);
  shard.Refresh();
  SearchRequest request;
  request.set_query(R"("not to be")");
  request.set_page_size(1);
  uint64_t scored = 0;
  const std::vector<Hit> hits = shard.Search(MakePlan(request), {}, &scored);
  ASSERT_EQ(hits.size(), 1);
  EXPECT_EQ(hits[0].id, "best");
  EXPECT_LE(scored, 2);
}

TEST(SearcherTest, PrunedEqualsExhaustiveOnEveryInstructionSet) {
  for (uint32_t seed = 1; seed <= 3; ++seed) {
    SCOPED_TRACE(absl::StrCat("seed ", seed));
    const TempDirectory directory;
    TestShard shard(directory.path());
    DataGenerator generator(seed);
    shard.Write(generator.MakeChanges(20'000, 40'000, 8, /*deletes=*/false));
    shard.Refresh();
    EXPECT_GT(ExpectPruningToBeExact(shard, generator, 300), 200);
    shard.Write(generator.MakeChanges(12'000, 40'000, 8, /*deletes=*/true));
    shard.Refresh();
    EXPECT_GT(ExpectPruningToBeExact(shard, generator, 300), 200);
  }
}

TEST(SearcherTest, PrunedEqualsExhaustiveBeyondSixtyFourBlocks) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  DataGenerator generator(1);
  shard.Write(generator.MakeChanges(280'000, 100'000'000, 1, /*deletes=*/false));
  shard.Compact();
  ASSERT_EQ(shard.Acquire()->segments().size(), 1);
  ASSERT_GT(shard.Acquire()->totals().documents, 64 * kBlockDocuments);
  EXPECT_GT(ExpectPruningToBeExact(shard, generator, 150), 100);
}

TEST(SearcherTest, StoredBoundsHoldWhenAverageLengthsDrift) {
  for (const auto& [first, second] : {std::pair(2, 100), std::pair(60, 1), std::pair(8, 10)}) {
    SCOPED_TRACE(absl::StrCat("lengths from ", first, " to ", second));
    const TempDirectory directory;
    TestShard shard(directory.path());
    DataGenerator generator(first);
    shard.Write(generator.MakeChanges(1500, 1'000'000, first, /*deletes=*/false));
    shard.Refresh();
    shard.Write(generator.MakeChanges(second < first ? 25'000 : 1500, 1'000'000, second,
                                      /*deletes=*/false));
    shard.Refresh();
    EXPECT_GT(ExpectPruningToBeExact(shard, generator, 500), 350);
  }
}

TEST(SearcherTest, DeletingTheBestPostingsDoesNotLeaveTheThresholdTooHigh) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  std::vector<std::pair<std::string, std::string>> changes;
  changes.reserve(40);
  for (int i = 0; i < 40; ++i) {
    changes.emplace_back(absl::StrCat(100 + i), i < 10 ? R"({"body": "moss moss moss moss"})"
                                                       : R"({"body": "moss on a wall"})");
  }
  shard.Write(changes);
  shard.Refresh();
  shard.Write({{"100", ""}});
  shard.Refresh();
  EXPECT_THAT(shard.SearchIds("moss"),
              ElementsAre("101", "102", "103", "104", "105", "106", "107", "108", "109", "110"));
}

TEST(SearcherTest, DfFollowsDeletionsWhetherOrNotTheTermWasCountedBetweenThem) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  std::vector<std::pair<std::string, std::string>> changes;
  changes.reserve(1000);
  for (int i = 0; i < 1000; ++i)
    changes.emplace_back(absl::StrCat(i),
                         i % 2 == 0 ? R"({"body": "moss"})" : R"({"body": "wall"})");
  shard.Write(changes);
  shard.Refresh();
  const SearchPlan plan = MakePlan(FromJson<SearchRequest>(R"({"query": "moss"})"));
  for (int round = 1; round <= 8; ++round) {
    const int even = 100 * round;
    shard.Write({{absl::StrCat(even), ""}, {absl::StrCat(even + 1), ""}});
    shard.Refresh();
    if (round % 4 == 3) continue;
    EXPECT_EQ(ValueOrDie(Searcher::Open(shard.Acquire(), plan)).statistics().df[0], 500 - round);
  }
}

TEST(SearcherTest, TiesAcrossSegmentsAreBrokenById) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  DataGenerator generator(1);
  std::set<std::string> ids;
  for (const int count : {3, 900, 1, 400, 20}) {
    auto changes = generator.MakeChanges(count, 100'000, 0, /*deletes=*/false);
    for (auto& [id, json] : changes) {
      json = R"({"body": "moss"})";
      ids.insert(id);
    }
    shard.Write(changes);
    shard.Refresh();
  }
  for (const int k : {1, 10, 500}) {
    SearchRequest request;
    request.set_query("moss");
    request.set_page_size(k);
    std::vector<std::string> found;
    for (const Hit& hit : shard.Search(MakePlan(request))) found.emplace_back(hit.id);
    EXPECT_EQ(found, std::vector(ids.begin(), std::next(ids.begin(), k)));
  }
}

TEST(SearcherTest, PruningScoresFarFewerDocumentsUnderEveryScorerAndProfile) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  DataGenerator generator(1);
  shard.Write(generator.MakeChanges(30'000, 1'000'000, 12, /*deletes=*/false));
  shard.Refresh();
  for (const char* ranking : {
           "{}",
           R"({"scorer": "bm25f-simple"})",
           R"({"scorer": "field-sum"})",
           R"({"scorer": "bm25"})",
           R"({"profileName": "site"})",
           R"({"profileName": "site", "scorer": "field-sum"})",
           R"({"profileName": "trec-topic-distillation"})",
           R"({"overrides": {"classicScale": true, "b": 1, "titleBonus": 50}})",
           R"({"overrides": {"k1": 0.1, "fields": {"title": {"weight": 0}}}})",
           R"({"profile": {"k1": 500}})",
           R"({"profile": {"fields": {"title": {"weight": 0.001}, "body": {"weight": 0.001}}}})",
           R"({"scorer": "field-sum", "profile": {"fields": {"headings": {"weight": 300}}}})",
       }) {
    SCOPED_TRACE(ranking);
    uint64_t pruned = 0;
    uint64_t exhaustive = 0;
    for (int i = 0; i < 100; ++i) {
      SearchRequest request = generator.MakePlainRequest();
      request.MergeFrom(FromJson<SearchRequest>(ranking));
      const SearchPlan plan = MakePlan(request);
      ASSERT_EQ(FormatExactHits(shard.Search(plan, {}, &pruned)),
                FormatExactHits(
                    shard.Search(plan, {.evaluation = EvaluationMode::kExhaustive}, &exhaustive)));
    }
    EXPECT_LT(pruned * 20, exhaustive);
  }
}

TEST(SearcherTest, TheLongestQueryIsExact) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  DataGenerator generator(1);
  shard.Write(generator.MakeChanges(3000, 1'000'000, 20, /*deletes=*/false));
  shard.Refresh();
  SearchRequest request;
  for (size_t i = 0; i < kMaxQueryTerms; ++i) absl::StrAppend(request.mutable_query(), " w", 8 + i);
  const SearchPlan plan = MakePlan(request);
  const auto expected =
      FormatExactHits(shard.Search(plan, {.evaluation = EvaluationMode::kExhaustive}));
  ASSERT_EQ(expected.size(), 10);
  for (const Kernels* kernels : GetSupportedKernels()) {
    EXPECT_EQ(FormatExactHits(shard.Search(plan, {.kernels = kernels})), expected) << kernels->name;
  }
}

TEST(SearcherTest, FloorOmitsOnlyLowerRankedHits) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  DataGenerator generator(1);
  shard.Write(generator.MakeChanges(5000, 1'000'000, 8, /*deletes=*/false));
  shard.Refresh();
  for (int i = 0; i < 200; ++i) {
    const SearchPlan plan = MakePlan(generator.MakeRandomRequest());
    std::vector<Hit> expected = shard.Search(plan);
    if (expected.empty()) continue;
    const Rank floor = expected[expected.size() / 2].rank;
    std::erase_if(expected, [&](const Hit& hit) { return hit.rank < floor; });
    EXPECT_EQ(FormatExactHits(shard.Search(plan, {.floor = floor})), FormatExactHits(expected));
  }
}

TEST(SearcherTest, AnInterruptEndsALongSearch) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  DataGenerator generator(1);
  shard.Write(generator.MakeChanges(5000, 1'000'000, 20, /*deletes=*/false));
  shard.Refresh();
  SearchRequest request;
  request.set_query("\"the stone of the wall\"");
  const SearchPlan plan = MakePlan(request);
  for (const EvaluationMode evaluation : {EvaluationMode::kPruned, EvaluationMode::kExhaustive}) {
    Searcher searcher = ValueOrDie(Searcher::Open(shard.Acquire(), plan));
    EXPECT_THAT(searcher.Search(QueryWeights::From(searcher.statistics()),
                                {.evaluation = evaluation,
                                 .interrupt = [] { return absl::CancelledError("gone"); }}),
                FailsWith(absl::StatusCode::kCancelled, "gone"));
  }
}

TEST(SearcherTest, ServesSchemasOfOneAndOfEightFields) {
  for (const int count : {1, kMaxTextFields}) {
    fieldstone::v1::Schema proto;
    for (int f = count; f > 0; --f) proto.add_text_fields()->set_name(absl::StrCat("f", 9 - f));
    const TempDirectory directory;
    TestShard shard(directory.path(), TestShard::GetManualOptions(), Resources::kDefaultMemoryBytes,
                    ValueOrDie(Schema::FromProto(proto)));
    shard.Write({{"a", R"({"f8": ["dry stone", "wall"]})"}, {"b", R"({"f8": "stone wall"})"}});
    shard.Write({{"c", R"({"f8": "", "title": "stone wall"})"}});
    shard.Compact();
    EXPECT_THAT(shard.SearchIds("wall"), ElementsAre("b", "a"));
    EXPECT_THAT(shard.SearchIds("f8:\"stone wall\""), ElementsAre("b"));
    EXPECT_THAT(shard.SearchIds("moss"), IsEmpty());
  }
}

}  // namespace
}  // namespace fieldstone::shard
