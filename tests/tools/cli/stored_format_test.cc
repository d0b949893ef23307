#include <filesystem>

#include "tests/tools/cli/command_test.h"

namespace fieldstone::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

using StoredFormatTest = CommandTest;

// data/format-2 was left by a killed server, after re-indexing from one shard to two. It has
// documents in tables and in the write-ahead log, and deletions of both. Never regenerate it: every
// later release must open it as it is.
TEST_F(StoredFormatTest, OpensFormatTwo) {
  std::filesystem::copy(FIELDSTONE_TEST_DATA "/format-2", data(),
                        std::filesystem::copy_options::recursive);
  EXPECT_THAT(RunEmbedded("check"), Prints("is sound: 4 documents"));
  const auto hits = [&](Arguments arguments) {
    arguments.insert(arguments.begin(), {"--json", "--collection", "birds"});
    return GetHitIds(RunEmbedded("search", arguments));
  };
  EXPECT_THAT(hits({"--all", "--sort", "wingspan:desc"}),
              ElementsAre("crane", "heron", "bittern", "egret"));
  EXPECT_THAT(hits({"--filter", "family = Ardeidae AND migrant = true AND seen < 2024", "heron"}),
              ElementsAre("egret"));
  EXPECT_THAT(hits({"pond"}), ElementsAre("heron"));
  EXPECT_THAT(hits({"--prefix", "shallo"}), ElementsAre("heron"));
  EXPECT_THAT(hits({"\"reed beds\""}), ElementsAre("bittern"));
  EXPECT_THAT(hits({"deleted superseded"}), IsEmpty());
  EXPECT_EQ(RunEmbedded("search", {"--json", "heron"}).out,
            RunEmbedded("search", {"--json", "--profile", "site", "heron"}).out);
  EXPECT_THAT(
      RunEmbedded("update", {"--if-version", "2199023255556", "crane", R"({"body": "Dances"})"}),
      Succeeds());
  EXPECT_THAT(hits({"common", "+dances"}), ElementsAre("crane"));
}

// The segments of data/format-2-rounded, in segment format 3, hold the `number` attribute "account"
// of a and b as one double, and that of c and d as another. Never regenerate it.
TEST_F(StoredFormatTest, SegmentsWithRoundedIntegersAreRebuilt) {
  const auto filter_ids = [&](const std::string& filter) {
    return GetHitIds(RunEmbedded("search", {"--json", "--all", "--filter", filter}));
  };
  std::filesystem::copy(FIELDSTONE_TEST_DATA "/format-2-rounded", data(),
                        std::filesystem::copy_options::recursive);
  EXPECT_THAT(filter_ids("account = 9007199254740992"), ElementsAre("a"));
  EXPECT_THAT(filter_ids("account = 9007199254740993"), ElementsAre("b"));
  EXPECT_THAT(filter_ids("account < -1250000000000000001"), ElementsAre("d"));
  EXPECT_THAT(RunEmbedded("check"), Prints("is sound: 5 documents"));
  ASSERT_THAT(RunEmbedded("reindex", {"--attribute", "account:integer"}), Succeeds());
  EXPECT_THAT(filter_ids("account != 9007199254740993"), ElementsAre("a", "c", "d", "e"));
}

// The segment of data/format-2-midnight holds a's time, 2024-03-15T23:59:59.9999999Z, as b's,
// which is the following midnight. Never regenerate it.
TEST_F(StoredFormatTest, SegmentsWithTimesRoundedToMidnightAreRebuilt) {
  std::filesystem::copy(FIELDSTONE_TEST_DATA "/format-2-midnight", data(),
                        std::filesystem::copy_options::recursive);
  EXPECT_THAT(GetHitIds(RunEmbedded("search", {"--json", "--all", "--filter", "t <= 2024-03-15"})),
              ElementsAre("a"));
  EXPECT_THAT(RunEmbedded("check"), Prints("is sound: 2 documents"));
}

// data/format-3 has two shards with their high-water marks, an `integer` attribute, and the
// external versions 7 of "heron" and 9 of the deleted "egret". Never regenerate it.
TEST_F(StoredFormatTest, OpensFormatThree) {
  std::filesystem::copy(FIELDSTONE_TEST_DATA "/format-3", data(),
                        std::filesystem::copy_options::recursive);
  EXPECT_THAT(RunEmbedded("check"), Prints("is sound: 2 documents"));
  EXPECT_THAT(
      GetHitIds(RunEmbedded("search", {"--json", "--all", "--filter", "ring = 9007199254740993"})),
      ElementsAre("heron"));
  const std::string versions = RunEmbedded("dump", {"--bulk"}).out;
  EXPECT_THAT(versions, testing::HasSubstr(R"({"index":{"_id":"heron","version":7,)"));
  EXPECT_THAT(versions, testing::HasSubstr(R"({"delete":{"_id":"egret","version":9,)"));
}

}  // namespace
}  // namespace fieldstone::cli
