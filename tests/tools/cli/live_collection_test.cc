// The commands that change a live collection, and those of a search page.

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "fieldstone/v1/status.pb.h"
#include "tests/tools/cli/command_test.h"

namespace fieldstone::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr char kBoots[] =
    R"({"id": "a", "title": "Winter boots", "body": "Warm & <dry>.", "price": 70, "brand": "Acme"}
{"id": "b", "title": "Riding boots", "price": "120", "brand": "Acme"}
{"id": "c", "title": "Rubber boots", "price": 15, "brand": "Big Boots"}
)";

class LiveCollectionTest : public CommandTest {
 protected:
  ProcessResult RunOnServer(Arguments arguments, const std::string& input = "") const {
    arguments.insert(arguments.end(), {"--server", port_.address()});
    return RunFieldstone(arguments, input);
  }
  ProcessResult SearchAsTrecRun() const {
    return RunOnServer({"search", "--trec", "--k", "50", "--queries", queries_});
  }

  void StartServer(Arguments arguments) {
    arguments.insert(arguments.end(), {"--listen", port_.address()});
    server_.emplace(arguments);
    server_->WaitForAddress();
  }

  ReservedPort port_;
  std::string queries_ = Write("queries.tsv", kGeneratedQueries);
  std::optional<ChildProcess> server_;
};

TEST_F(LiveCollectionTest, ServeAddsShardsWithoutChangingResults) {
  StartServer({"serve", "--data", data(), "--shards", "2"});
  ASSERT_THAT(RunOnServer({"index"}, GeneratePages(2000)), Succeeds());
  const std::string before = SearchAsTrecRun().out;
  ASSERT_THAT(before, HasSubstr(" Q0 "));
  EXPECT_THAT(RunOnServer({"reindex", "--shards", "5"}), Prints("on 5 shards"));
  EXPECT_EQ(SearchAsTrecRun().out, before);
  server_->Stop(SIGKILL);
  StartServer({"serve", "--data", data(), "--shards", "2"});
  EXPECT_EQ(SearchAsTrecRun().out, before);
  EXPECT_GT(
      ParseOutput<v1::GetStatusResponse>(RunOnServer({"status", "--json"})).shards(4).documents(),
      300);
  EXPECT_THAT(RunOnServer({"check"}), Prints("2,000 documents checked"));
}

TEST_F(LiveCollectionTest, ACollectionsOwnStopWordsReplaceTheLanguages) {
  ASSERT_THAT(RunFieldstone({"collection", "create", "default", "--data", data(), "--stop-words",
                             Write("stop.txt", "boots\n")}),
              Succeeds());
  ASSERT_THAT(RunEmbedded("index", {}, kBoots + std::string(R"({"id": "d", "title": "The end"})")),
              Succeeds());
  EXPECT_THAT(GetHitIds(RunEmbedded("search", {"--json", "winter boots"})), ElementsAre("a"));
  EXPECT_THAT(GetHitIds(RunEmbedded("search", {"--json", "the winter"})),
              testing::UnorderedElementsAre("a", "d"));
}

TEST_F(LiveCollectionTest, ReindexingUsesASpareShard) {
  ChildProcess first({"shard", "--data", GetPath("0"), "--listen", "127.0.0.1:0"});
  ChildProcess second({"shard", "--data", GetPath("1"), "--listen", "127.0.0.1:0"});
  StartServer({"broker", "--shard", first.WaitForAddress(), "--spare", second.WaitForAddress()});
  ASSERT_THAT(RunOnServer({"index"}, GeneratePages(500)), Succeeds());
  EXPECT_THAT(RunOnServer({"status"}), Prints("on 1 shard"));
  EXPECT_THAT(RunOnServer({"status"}).out, testing::ContainsRegex("shard 1 [^ ]+ +spare\n"));
  const std::string before = SearchAsTrecRun().out;
  ASSERT_THAT(before, HasSubstr(" Q0 "));
  EXPECT_THAT(RunOnServer({"reindex", "--shards", "3"}), Exits(1, "--spare"));
  EXPECT_THAT(RunOnServer({"reindex", "--shards", "2"}), Succeeds());
  EXPECT_THAT(RunOnServer({"status", "--json"}), Prints(R"("spares":[])"));
  server_->Stop(SIGTERM);
  StartServer({"broker", "--shard", first.WaitForAddress(), "--shard", second.WaitForAddress()});
  EXPECT_EQ(SearchAsTrecRun().out, before);
}

TEST_F(LiveCollectionTest, DumpRoundTripsAndUpdatesCheckVersions) {
  ASSERT_THAT(RunEmbedded("index", {}, kBoots), Succeeds());
  EXPECT_THAT(RunEmbedded("update", {"a", R"({"price": 60})", "--if-version", "2"}),
              Exits(1, "has version 1"));
  EXPECT_THAT(RunEmbedded("update", {"a", R"({"price": 60, "body": null})", "--if-version", "1"}),
              Prints("version 4"));
  EXPECT_THAT(RunEmbedded("delete", {"b", "--if-version", "1"}), Exits(1, "has version 2"));
  const ProcessResult dump = RunEmbedded("dump");
  EXPECT_THAT(dump, Prints(R"({"id": "a","title": "Winter boots","price": 60,"brand": "Acme"})"));
  ASSERT_THAT(RunEmbedded("index", {"--collection", "copy"}, dump.out), Prints("3 documents"));
  EXPECT_THAT(RunFieldstone({"alias", "set", "--data", data(), "live", "copy"}), Succeeds());
  EXPECT_EQ(RunEmbedded("dump", {"--collection", "live"}).out, dump.out);
  EXPECT_THAT(RunEmbedded("dump", {"--keys", "price"}), Prints(R"({"id":"c","price": 15})"));
}

TEST_F(LiveCollectionTest, ACorruptPageIsReportedAndRebuilt) {
  ASSERT_THAT(RunEmbedded("index", {}, GeneratePages(20'000)), Succeeds());
  const Arguments search = {"--trec", "--queries", queries_};
  const std::string before = RunEmbedded("search", search).out;
  ASSERT_THAT(before, HasSubstr(" Q0 "));
  ASSERT_THAT(RunEmbedded("compact"), Succeeds());
  ASSERT_THAT(RunEmbedded("check", {"--rebuild"}), Succeeds());
  std::filesystem::path table;
  for (const auto& file : std::filesystem::directory_iterator(data() + "/shard-0/rocksdb")) {
    // Only a segment's table is ingested, which gives it this property.
    std::ostringstream bytes;
    bytes << std::ifstream(file.path()).rdbuf();
    if (file.path().extension() == ".sst" &&
        bytes.view().find("external_sst_file") != std::string::npos)
      table = std::max(table, file.path());
  }
  std::fstream(table, std::ios::in | std::ios::out)
          .seekp(static_cast<std::streamoff>(file_size(table) * 2 / 3))
      << "damage";

  const ProcessResult report = RunEmbedded("check");
  EXPECT_THAT(report, Exits(1, "check --rebuild"));
  EXPECT_THAT(report.out, HasSubstr("of segment"));
  EXPECT_THAT(RunEmbedded("check", {"--rebuild"}), Prints("rebuilt and sound"));
  EXPECT_EQ(RunEmbedded("search", search).out, before);
}

TEST_F(LiveCollectionTest, TheFlagsOfASearchPageReachTheServer) {
  StartServer({"serve", "--data", data(), "--shards", "3"});
  ASSERT_THAT(RunOnServer({"index"}, kBoots), Succeeds());
  EXPECT_THAT(RunOnServer({"search", "boots", "--filter", "price < 80"}),
              Exits(1, "reindex --attribute"));
  ASSERT_THAT(
      RunOnServer({"reindex", "--attribute", "Price:number", "--attribute", "brand:keyword"}),
      Succeeds());
  ASSERT_THAT(RunOnServer({"collection", "update", "default", "--synonyms",
                           Write("s.csv", "\xEF\xBB\xBF\"boots\";\"wellies\"\r\n\r\n")}),
              Succeeds());

  EXPECT_THAT(GetHitIds(RunOnServer(
                  {"search", "wellies", "--filter", "price < 80", "--sort", "price", "--json"})),
              ElementsAre("c", "a"));
  EXPECT_THAT(GetHitIds(RunOnServer({"search", "--all", "--boost", "price:50:2", "--json"})),
              ElementsAre("b", "a", "c"));
  EXPECT_THAT(RunOnServer({"search", "--all", "--boost", "price:1e15"}), Succeeds());
  EXPECT_THAT(RunOnServer({"search", "--all", "--boost", "price:1e31"}).err,
              testing::HasSubstr("to 1e30"));
  const ProcessResult page = RunOnServer(
      {"search", "warm wint", "--prefix", "--snippet", "body", "--count", "--facet", "price=50"});
  EXPECT_THAT(page, Prints("[Warm] & <dry>."));
  EXPECT_THAT(page, Prints("1 document matched"));
  EXPECT_THAT(page, Prints("from 50"));
  EXPECT_THAT(RunOnServer({"search", "ruber", "--suggest"}), Prints("Did you mean: rubber"));
  EXPECT_THAT(RunOnServer({"analyze", "The wellies"}), Prints("also boot"));
  EXPECT_THAT(RunOnServer({"search", "x", "--filter", "price <"}), Exits(2, "needs a value"));

  const auto first = ParseOutput<v1::SearchResponse>(
      RunOnServer({"search", "boots", "--k", "2", "--paginate", "--json"}));
  EXPECT_THAT(RunOnServer({"delete", "--filter", "price exists", "--filter", "brand != Nobody"}),
              Prints("Deleted 3"));
  EXPECT_THAT(GetHitIds(RunOnServer(
                  {"search", "boots", "--page-token", first.next_page_token(), "--json"})),
              ElementsAre("c"));
}

}  // namespace
}  // namespace fieldstone::cli
