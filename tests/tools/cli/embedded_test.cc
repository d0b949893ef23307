#include <fcntl.h>

#include <filesystem>

#include "absl/strings/str_split.h"
#include "common/base/file_descriptor.h"
#include "fieldstone/v1/status.pb.h"
#include "tests/tools/cli/command_test.h"

namespace fieldstone::cli {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

constexpr char kPages[] =
    R"({"id": "fox", "title": "Red fox", "body": "It hunts at dusk",  "n": 1.50}
{"id": "[a,b]", "body": "A red index of the\n\u001b[2J hunts", "n": 2}
{"id": 7, "title": "Grey heron", "headings": ["Status", "Range"]}
)";

class EmbeddedTest : public CommandTest {
 protected:
  void SetUp() override {
    ASSERT_THAT(RunEmbedded("index", {"--shards", "2"}, kPages), Prints("Indexed 3 documents"));
  }

  std::vector<std::string> SearchIds(Arguments arguments) const {
    arguments.insert(arguments.begin(), "--json");
    return GetHitIds(RunEmbedded("search", arguments));
  }
};

TEST_F(EmbeddedTest, PrintsHitsWithTitlesOrSanitizedText) {
  EXPECT_THAT(
      RunEmbedded("search", {"red"}).out,
      testing::MatchesRegex("1  [0-9.]+  fox    Red fox\n"
                            "2  [0-9.]+  \\[a,b\\]  A red index of the \ufffd\\[2J hunts\n"));
  EXPECT_THAT(RunEmbedded("search", {"zebra"}), Exits(0, "No documents match"));
  EXPECT_THAT(RunEmbedded("search", {"--json", "zebra"}), Prints(R"("hits":[])"));
}

TEST_F(EmbeddedTest, PassesTheQueryVerbatim) {
  EXPECT_THAT(SearchIds({"red", "--", "-dusk"}), ElementsAre("[a,b]"));
  EXPECT_THAT(SearchIds({"--", "-dusk red"}), ElementsAre("[a,b]"));
  EXPECT_THAT(SearchIds({"--plain", "--", "-dusk"}), ElementsAre("fox"));
  EXPECT_THAT(SearchIds({"status", "index"}), SizeIs(2));  // Words, although they name commands.
  EXPECT_THAT(SearchIds({"red", "--k", "1"}), ElementsAre("fox"));
  EXPECT_THAT(SearchIds({""}), IsEmpty());
}

TEST_F(EmbeddedTest, FetchesDocumentsForJsonOnlyOnRequest) {
  EXPECT_THAT(RunEmbedded("search", {"--json", "fox"}).out, Not(HasSubstr("dusk")));
  EXPECT_THAT(RunEmbedded("search", {"--json", "--documents", "fox"}), Prints("It hunts at dusk"));
}

TEST_F(EmbeddedTest, PrintsATrecRunWhoseScoresRoundTrip) {
  const ProcessResult run =
      RunEmbedded("search", {"--trec", "--queries", Write("q", "q1\theron\nq2\tno\n")});
  const std::vector<std::string> columns = absl::StrSplit(run.out, ' ');
  ASSERT_THAT(columns, ElementsAre("q1", "Q0", "7", "1", testing::_, "fieldstone\n"));
  const auto response = ParseOutput<v1::SearchResponse>(RunEmbedded("search", {"--json", "heron"}));
  EXPECT_EQ(std::stod(columns[4]), response.hits(0).score());
}

TEST_F(EmbeddedTest, RanksByAProfileFileOrReportsItsError) {
  const auto profile = [&](const char* json) {
    return Arguments{"--profile", Write("p", json), "red"};
  };
  EXPECT_THAT(SearchIds(profile(R"({"fields": {"title": {"weight": 0}}})")), ElementsAre("[a,b]"));
  EXPECT_THAT(RunEmbedded("search", profile(R"({"fields": {"titel": {}}})")), Exits(1, "titel"));
  EXPECT_THAT(RunEmbedded("search", profile(R"({"b": 1.5})")), Exits(1, "from 0 to 1"));
  EXPECT_THAT(RunEmbedded("search", {"--profile", "sight", "red"}), Exits(1, "default, site"));
  EXPECT_THAT(RunEmbedded("search", {"--profile", GetPath("no.json"), "red"}),
              Exits(1, "No such file"));
  EXPECT_NE(RunEmbedded("search", {"--scorer", "bm25", "red"}).out,
            RunEmbedded("search", {"red"}).out);
}

TEST_F(EmbeddedTest, GetsReplacesAndDeletesDocuments) {
  EXPECT_THAT(RunEmbedded("get", {"fox"}), Prints("dusk\",  \"n\": 1.50}\n"));
  EXPECT_THAT(RunEmbedded("index", {"-"}, R"({"id": "7", "title": "Egret"})"),
              Prints("1 replaced"));
  EXPECT_THAT(SearchIds({"heron"}), IsEmpty());
  EXPECT_THAT(RunEmbedded("delete", {"[a,b]", "absent"}),
              Prints("Deleted 1 document; 1 id not found"));
  EXPECT_THAT(RunEmbedded("delete", {"--ids", "-"}, "fox \n"), Exits(0, "spaces around an id"));
  EXPECT_THAT(RunEmbedded("delete", {"--ids", "-"}, "fox\r\n"), Prints("Deleted 1 document."));
  EXPECT_THAT(RunEmbedded("get", {"fox"}), Exits(1, "fox"));
  EXPECT_THAT(SearchIds({"red egret"}), ElementsAre("7"));
}

TEST_F(EmbeddedTest, ReportsBadLinesAndIndexesTheOthers) {
  const std::string path = Write("pages.jsonl", R"({"id": "a", "title": "Otter", "colour": 1}
{"id": "b", "title": "Otter
{"id": "c", "title": {"otter": 1}}
{"id": "d", "title": "Otter", "colour": 2}
)");
  const ProcessResult result = RunEmbedded("index", {path});
  EXPECT_THAT(result, AllOf(Exits(1, path + ":2: "), Exits(1, path + ":3: "),
                            Exits(1, "not searched: \"colour\"\n")));
  EXPECT_EQ(result.err.find("colour"), result.err.rfind("colour"));
  EXPECT_THAT(SearchIds({"otter"}), ElementsAre("a", "d"));
}

TEST_F(EmbeddedTest, KeepsExistingDocumentsIfAFileHasNoSearchedField) {
  EXPECT_THAT(RunEmbedded("index", {}, R"({"id": "fox", "text": "Vixen"})"), Exits(1, "\"text\""));
  EXPECT_THAT(SearchIds({"fox"}), ElementsAre("fox"));
}

TEST_F(EmbeddedTest, ManagesCollections) {
  const auto run_collection = [&](Arguments arguments) {
    arguments.insert(arguments.begin(), "collection");
    arguments.insert(arguments.end(), {"--data", data()});
    return RunFieldstone(arguments);
  };
  EXPECT_THAT(RunEmbedded("search", {"--collection", "shop", "tea"}), Exits(1, "shop"));
  EXPECT_THAT(run_collection({"create", "shop", "--fields", "Name, brand", "--language", "none"}),
              Succeeds());
  EXPECT_THAT(run_collection({"create", "shop"}), Exits(1, "shop"));
  EXPECT_THAT(run_collection({"list"}), Prints("shop     none      name, brand\n"));
  EXPECT_THAT(run_collection({"show", "shop", "--json"}), Prints(R"("language":"none")"));
  EXPECT_THAT(RunEmbedded("index", {"--collection", "shop"}, R"({"id": "t", "brand": "Teas"})"),
              Succeeds());
  EXPECT_THAT(RunEmbedded("search", {"--collection", "shop", "teas"}), Prints("t  Teas"));
  EXPECT_THAT(SearchIds({"--collection", "shop", "tea"}), IsEmpty());
  EXPECT_THAT(RunEmbedded("status"), Prints("4 documents in 2 collections on 2 shards"));
  EXPECT_THAT(run_collection({"delete", "shop"}), Succeeds());
  EXPECT_THAT(run_collection({"show", "shop"}), Exits(1, "shop"));
}

TEST_F(EmbeddedTest, CompactsWithoutChangingResults) {
  for (const int count : {300, 200}) {
    ASSERT_THAT(RunEmbedded("index", {"--no-merge"}, GeneratePages(count)), Succeeds());
  }
  const auto count_segments = [&] {
    return ParseOutput<v1::GetStatusResponse>(RunEmbedded("status", {"--json"}))
        .shards(0)
        .segments();
  };
  const ProcessResult before = RunEmbedded("search", {"w1 w2"});
  EXPECT_GT(count_segments(), 1);
  EXPECT_THAT(RunEmbedded("compact"), Succeeds());
  EXPECT_EQ(count_segments(), 1);
  EXPECT_EQ(RunEmbedded("search", {"w1 w2"}).out, before.out);
}

TEST_F(EmbeddedTest, FailsOnAFullDiskButNotOnAClosedPipe) {
  const Arguments get = {"get", "--data", data(), "fox"};
  const FileDescriptor full(open("/dev/full", O_WRONLY | O_CLOEXEC));
  EXPECT_THAT(ChildProcess(get, "", full.get()).Wait(), Exits(1, "No space left"));

  std::array<int, 2> pipe_fds{};
  ASSERT_EQ(pipe2(pipe_fds.data(), O_CLOEXEC), 0);
  close(pipe_fds[0]);
  const FileDescriptor write_end(pipe_fds[1]);
  const ProcessResult result = ChildProcess(get, "", write_end.get()).Wait();
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.err, "");
}

TEST_F(EmbeddedTest, RejectsAnInconsistentDataDirectory) {
  EXPECT_THAT(RunEmbedded("index", {"--shards", "3"}), Exits(1, "made with --shards 2, not 3"));
  EXPECT_THAT(RunEmbedded("shard", {"--listen", "127.0.0.1:0"}), Exits(1, "fieldstone serve"));
  EXPECT_THAT(
      RunFieldstone({"serve", "--data", GetPath("data/shard-0"), "--listen", "127.0.0.1:0"}),
      Exits(1, "fieldstone shard"));
  fs::remove_all(GetPath("data/shard-1"));
  EXPECT_THAT(RunEmbedded("index"), Exits(1, "shard-1 is missing"));
  Write("data/LAYOUT", "fieldstone-layout 2\n");
  EXPECT_THAT(RunEmbedded("status"), Exits(1, "newer format"));
  Write("data/LAYOUT", "");
  EXPECT_THAT(RunEmbedded("status"), Exits(1, "damaged"));
  fs::remove(GetPath("data/LAYOUT"));
  EXPECT_THAT(RunEmbedded("index"), Exits(1, "no LAYOUT"));
  EXPECT_TRUE(fs::exists(GetPath("data/shard-0")));
}

using NewDirectoryTest = CommandTest;

TEST_F(NewDirectoryTest, IsCreatedOnlyByCommandsThatAddData) {
  for (const char* subcommand : {"search", "get", "delete"}) {
    EXPECT_THAT(RunEmbedded(subcommand, {"a"}), Exits(1, "there is no index in"));
  }
  EXPECT_THAT(RunEmbedded("compact"), Exits(1, "there is no index in"));
  EXPECT_FALSE(fs::exists(data()));
}

TEST_F(NewDirectoryTest, IsNotCreatedAmongOtherFiles) {
  const std::string notes = Write("notes.txt", "mine");
  EXPECT_THAT(RunFieldstone({"index", "--data", GetPath("")}, kPages), Exits(1, "notes.txt"));
  EXPECT_THAT(RunFieldstone({"index", "--data", notes}, kPages), Exits(1, "is a file"));
  EXPECT_FALSE(fs::exists(GetPath("shard-0")));
}

TEST_F(NewDirectoryTest, IsRecreatedAfterAnInterruptedCreation) {
  fs::create_directories(GetPath("data/shard-3"));
  Write("data/LAYOUT.new", "fieldstone-lay");
  EXPECT_THAT(RunEmbedded("status"), Exits(1, "there is no index in"));
  EXPECT_THAT(RunEmbedded("index", {}, kPages), Succeeds());
  EXPECT_THAT(RunEmbedded("status"), Prints("3 documents in 1 collection on 1 shard"));
  EXPECT_FALSE(fs::exists(GetPath("data/shard-3")));
}

using LargeIntegersTest = CommandTest;

TEST_F(LargeIntegersTest, AreComparedDeletedAndPrintedExactly) {
  const auto filter_ids = [&](const std::string& filter) {
    return GetHitIds(RunEmbedded("search", {"--json", "--all", "--filter", filter}));
  };
  const std::string table = Write("accounts.csv",
                                  "id,title,as_integer,as_number\n"
                                  "a,item,9007199254740992,9007199254740992\n"
                                  "b,item,9007199254740993,9007199254740993\n");
  ASSERT_THAT(RunEmbedded("index", {"--attribute", "as_integer:integer", "--attribute",
                                    "as_number:number", table}),
              Succeeds());
  EXPECT_THAT(filter_ids("as_integer = 9007199254740992"), ElementsAre("a"));
  EXPECT_THAT(filter_ids("as_number = 9007199254740992"), ElementsAre("a"));
  EXPECT_THAT(RunEmbedded("delete", {"--filter", "as_number = 9007199254740993"}), Succeeds());
  EXPECT_THAT(filter_ids("as_integer EXISTS"), ElementsAre("a"));

  ASSERT_THAT(
      RunEmbedded("index", {}, R"({"id": "c", "title": "tag", "as_number": 9007199254740995})"),
      Succeeds());
  EXPECT_THAT(RunEmbedded("get", {"--json", "c"}), Prints("9007199254740995"));
  EXPECT_THAT(RunEmbedded("search", {"--json", "--documents", "tag"}), Prints("9007199254740995"));
}

}  // namespace
}  // namespace fieldstone::cli
