// `broker --cluster`, `reshard` and `copy`, as processes.

#include <csignal>
#include <filesystem>
#include <optional>
#include <string>

#include "fieldstone/v1/collection.pb.h"
#include "tests/support/wait_until.h"
#include "tests/tools/cli/command_test.h"

namespace fieldstone::cli {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class ReshardTest : public CommandTest {
 protected:
  ProcessResult RunOnServer(Arguments arguments, const std::string& input = "") const {
    arguments.insert(arguments.end(), {"--server", port_.address()});
    return RunFieldstone(arguments, input);
  }
  std::string SearchAsTrecRun(const Arguments& target,
                              const std::string& collection = "default") const {
    Arguments arguments = {"search", "--trec", "--queries", queries_, "--collection", collection};
    arguments.insert(arguments.end(), target.begin(), target.end());
    const ProcessResult result = RunFieldstone(arguments);
    EXPECT_THAT(result, Prints(" Q0 "));
    return result.out;
  }

  void StartServer(Arguments arguments) {
    arguments.insert(arguments.end(), {"--listen", port_.address()});
    server_.emplace(arguments);
    server_->WaitForAddress();
  }

  ReservedPort port_;
  const Arguments server_flags_ = {"--server", port_.address()};
  std::string queries_ = Write("queries.tsv", kGeneratedQueries);
  std::optional<ChildProcess> server_;
};

TEST_F(ReshardTest, IncreasesAndDecreasesTheShardCountOfADataDirectory) {
  ASSERT_THAT(RunEmbedded("index", {"--shards", "2"}, GeneratePages(500)), Succeeds());
  const std::string before = SearchAsTrecRun({"--data", data()});
  EXPECT_THAT(RunEmbedded("reshard", {"--shards", "4"}), Prints("every collection is on 4 shards"));
  EXPECT_THAT(RunEmbedded("reshard", {"--shards", "1"}), Prints("shard-3) is no longer used"));
  EXPECT_THAT(RunEmbedded("status"), Prints("on 1 shard"));
  EXPECT_EQ(SearchAsTrecRun({"--data", data()}), before);
  EXPECT_THAT(RunEmbedded("reshard"), Exits(2, "--shards"));
  EXPECT_THAT(RunEmbedded("reshard", {"--cancel"}), Succeeds());
}

TEST_F(ReshardTest, BrokerReloadsItsClusterFileAndReshardingSurvivesItsRestart) {
  ChildProcess first({"shard", "--data", GetPath("0"), "--listen", "127.0.0.1:0"});
  ChildProcess second({"shard", "--data", GetPath("1"), "--listen", "127.0.0.1:0"});
  const std::string file = GetPath("cluster.yaml");
  const auto link_to = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_symlink(Write(name, text), file + ".new");
    std::filesystem::rename(file + ".new", file);
  };
  const std::string one_shard = "shards:\n- " + first.WaitForAddress() + "\n";
  link_to("one", one_shard);
  StartServer({"broker", "--cluster", file});
  ASSERT_THAT(RunOnServer({"index"}, GeneratePages(8000)), Succeeds());
  const std::string before = SearchAsTrecRun(server_flags_);

  server_->Signal(SIGHUP);
  EXPECT_TRUE(server_->WaitForLog("lists the shards in use"));
  link_to("bad", "shards: [");
  EXPECT_TRUE(server_->WaitForLog("keeping the last valid cluster file"));
  EXPECT_THAT(RunOnServer({"reshard", "--shards", "2"}), Exits(1, "cluster file"));
  link_to("two", one_shard + "- " + second.WaitForAddress() + "\n");
  EXPECT_TRUE(server_->WaitForLog("shards listed: 2"));

  ChildProcess reshard({"reshard", "--shards", "2", "--server", port_.address()});
  ASSERT_TRUE(WaitUntil([&] {
    const auto all =
        ParseOutput<v1::ListCollectionsResponse>(RunOnServer({"collection", "list", "--json"}));
    return all.collections(0).reindexing() || all.collections(0).shard_count() == 2;
  }));
  server_->Stop(SIGKILL);
  StartServer({"broker", "--cluster", file});
  EXPECT_THAT(reshard.Wait(), Prints("every collection is on 2 shards"));
  EXPECT_EQ(SearchAsTrecRun(server_flags_), before);
  EXPECT_THAT(server_->Stop(SIGTERM), Succeeds());

  EXPECT_THAT(RunFieldstone({"broker", "--cluster", GetPath("bad"), "--listen", "127.0.0.1:0"}),
              Exits(1, "not valid YAML"));
  EXPECT_THAT(RunFieldstone({"broker", "--cluster", file, "--shard", port_.address()}),
              Exits(2, "leave out --shard"));
}

class CopyTest : public ReshardTest {
 protected:
  CopyTest() {
    EXPECT_THAT(RunOnSource({"collection", "create", "v1", "--language", "none"}), Succeeds());
    EXPECT_THAT(RunOnSource({"collection", "update", "v1", "--profile", "site", "--synonyms",
                             Write("synonyms.csv", "w1,w30\n")}),
                Succeeds());
    EXPECT_THAT(RunOnSource({"index", "--collection", "v1"}, GeneratePages(300)), Succeeds());
    EXPECT_THAT(RunOnSource({"profile", "save", "flat", "--collection", "v1", "--set", "k1=0.3"}),
                Succeeds());
    EXPECT_THAT(RunOnSource({"alias", "set", "live", "v1"}), Succeeds());
    StartServer({"serve", "--data", GetPath("destination"), "--shards", "3"});
  }

  ProcessResult RunOnSource(Arguments arguments, const std::string& input = "") const {
    arguments.insert(arguments.end(), {"--data", data()});
    return RunFieldstone(arguments, input);
  }
  ProcessResult RunCopy(Arguments arguments = {}) const {
    arguments.insert(arguments.begin(), {"copy", "--to", port_.address()});
    return RunOnSource(arguments);
  }
  void ExpectSameRanking() const {
    EXPECT_EQ(SearchAsTrecRun(server_flags_, "live"), SearchAsTrecRun({"--data", data()}, "live"));
  }
};

TEST_F(CopyTest, CopiesEverythingAndThenOnlyWhatIsMissing) {
  EXPECT_THAT(RunCopy(), Prints("1 collection and 300 documents are the same"));
  ExpectSameRanking();
  EXPECT_THAT(RunOnServer({"profile", "show", "flat", "--collection", "live"}), Prints("0.3"));
  ASSERT_THAT(RunOnSource({"index", "--collection", "v1"}, R"({"id": "new", "body": "w2"})"),
              Succeeds());
  EXPECT_THAT(RunCopy(), Exits(0, "301 documents read, 1 written, 0 deleted"));
  ExpectSameRanking();

  EXPECT_THAT(RunCopy({"--collection", "live"}), Exits(1, "no collection 'live'"));
  EXPECT_THAT(RunOnServer({"copy", "--to", port_.address()}), Exits(1, "one and the same"));
  EXPECT_THAT(RunOnSource({"copy"}), Exits(2, "--to"));
}

TEST_F(CopyTest, DoesNotRestoreDocumentsDeletedAtTheDestination) {
  ASSERT_THAT(RunCopy(), Succeeds());
  ASSERT_THAT(RunOnServer({"delete", "--collection", "v1", "d7"}), Succeeds());
  ASSERT_THAT(RunOnServer({"reindex", "--collection", "v1", "--shards", "2"}), Succeeds());
  EXPECT_THAT(RunCopy(), AllOf(Exits(1, "it lacks 1 document of the source, such as 'd7'"),
                               Exits(1, "--overwrite")));
  EXPECT_THAT(RunOnServer({"get", "--collection", "v1", "d7"}), Exits(1, "no document"));

  // After --overwrite, neither that deletion nor the copy's own blocks a later copy.
  ASSERT_THAT(RunOnSource({"delete", "--collection", "v1", "d8"}), Succeeds());
  EXPECT_THAT(RunCopy({"--overwrite"}), Exits(0, "299 documents read, 1 written, 1 deleted"));
  ASSERT_THAT(RunOnSource({"index", "--collection", "v1"}, R"({"id": "new", "body": "w2"})"),
              Succeeds());
  ASSERT_THAT(RunOnServer({"alias", "remove", "live"}), Succeeds());
  EXPECT_THAT(RunCopy(), AllOf(Exits(0, "300 documents read, 1 written, 0 deleted"),
                               Exits(0, "adding the alias 'live'")));
  ExpectSameRanking();
}

TEST_F(CopyTest, OverwritesOnlyWhenAsked) {
  ASSERT_THAT(RunCopy(), Succeeds());
  ASSERT_THAT(RunOnServer({"index", "--collection", "theirs"}, R"({"id": "a", "title": "t"})"),
              Succeeds());
  const std::string before = RunOnServer({"dump", "--collection", "v1"}).out;
  ASSERT_THAT(RunOnSource({"index", "--collection", "v1"}, R"({"id": "d1", "body": "w1"}
{"id": "new", "body": "w2"})"),
              Succeeds());
  ASSERT_THAT(RunOnSource({"delete", "--collection", "v1", "d2"}), Succeeds());
  ASSERT_THAT(RunOnSource({"collection", "update", "v1", "--profile", "default"}), Succeeds());
  ASSERT_THAT(RunOnSource({"profile", "delete", "flat", "--collection", "v1"}), Succeeds());
  ASSERT_THAT(RunOnSource({"index", "--collection", "v2"}, GeneratePages(50)), Succeeds());
  ASSERT_THAT(RunOnSource({"alias", "set", "live", "v2"}), Succeeds());

  EXPECT_THAT(RunCopy(), AllOf(Exits(1, "'v1' has 2 documents that the source lacks"),
                               Exits(1, "'v1' has other profiles"),
                               Exits(1, "the alias 'live' leads to 'v1'")));
  EXPECT_EQ(RunOnServer({"dump", "--collection", "v1"}).out, before);
  EXPECT_THAT(RunOnServer({"collection", "list"}).out, Not(HasSubstr("v2")));

  EXPECT_THAT(RunCopy({"--overwrite"}), Exits(0, "'v1': 300 documents read, 2 written, 1 deleted"));
  ExpectSameRanking();
  EXPECT_EQ(SearchAsTrecRun(server_flags_, "v1"), SearchAsTrecRun({"--data", data()}, "v1"));
  EXPECT_THAT(RunOnServer({"get", "--collection", "theirs", "a"}), Succeeds());

  ASSERT_THAT(RunOnSource({"reindex", "--collection", "v2", "--language", "french"}), Succeeds());
  EXPECT_THAT(RunCopy({"--overwrite"}), Exits(1, "'v2' has another schema"));
}

TEST_F(CopyTest, RetriesThroughAnOutageAndDetectsConcurrentWrites) {
  const ReservedPort second_port;
  const Arguments second_shard = {"shard", "--data", GetPath("1"), "--listen",
                                  second_port.address()};
  const ChildProcess first({"shard", "--data", GetPath("0"), "--listen", "127.0.0.1:0"});
  std::optional<ChildProcess> second(second_shard);
  StartServer({"broker", "--shard", first.WaitForAddress(), "--shard", second->WaitForAddress()});
  ASSERT_THAT(RunCopy(), Succeeds());
  ASSERT_THAT(RunOnServer({"reindex", "--collection", "v1", "--shards", "1"}), Succeeds());
  ASSERT_THAT(RunOnSource({"index", "--collection", "v2"}, GeneratePages(50)), Succeeds());
  const ChildProcess source({"serve", "--data", data(), "--listen", "127.0.0.1:0"});

  // With the second shard down, the copy finishes v1 and then retries.
  second.reset();
  ChildProcess copy({"copy", "--server", source.WaitForAddress(), "--to", port_.address()});
  ASSERT_TRUE(copy.WaitForLog("retrying"));
  for (const std::string& server : {source.WaitForAddress(), port_.address()}) {
    EXPECT_THAT(
        RunFieldstone({"update", "--server", server, "--collection", "v1", "d3", R"({"a":1})"}),
        Succeeds());
  }
  second.emplace(second_shard);
  EXPECT_THAT(copy.Wait(), AllOf(Exits(1, "'v1' changed at the source"),
                                 Exits(1, "'v1' at the destination differs"),
                                 Not(Exits(1, "'v2' changed")), Exits(1, "--overwrite")));
}

}  // namespace
}  // namespace fieldstone::cli
