#include <google/protobuf/struct.pb.h>

#include <array>
#include <csignal>
#include <optional>

#include "common/base/deadline.h"
#include "fieldstone/v1/status.pb.h"
#include "tests/tools/cli/command_test.h"

namespace fieldstone::cli {
namespace {

using namespace std::literals;
using testing::ElementsAre;

class ServerTest : public CommandTest {
 protected:
  Arguments MakeServerArguments(const std::string& subcommand, Arguments arguments = {}) const {
    arguments.insert(arguments.begin(), {subcommand, "--server", port_.address()});
    return arguments;
  }

  Arguments MakeTrecFlags() const { return {"--trec", "--k", "50", "--queries", queries_}; }
  ProcessResult SearchAsTrecRun() const {
    return RunFieldstone(MakeServerArguments("search", MakeTrecFlags()));
  }
  double CountDocuments() const {
    return ParseOutput<v1::GetStatusResponse>(
               RunFieldstone(MakeServerArguments("status", {"--json"})))
        .documents();
  }

  ReservedPort port_;
  std::string queries_ = Write("queries.tsv", kGeneratedQueries);
  std::optional<ChildProcess> server_;
};

TEST_F(ServerTest, ReportsAServerAddressThatIsTheHttpPort) {
  server_.emplace(
      Arguments{"serve", "--data", data(), "--listen", "127.0.0.1:0", "--http", port_.address()});
  server_->WaitForAddress();
  EXPECT_THAT(RunFieldstone(MakeServerArguments("status")), Exits(1, "that port speaks HTTP"));
}

class ServeTest : public ServerTest {
 protected:
  void SetUp() override {
    Start();
    ASSERT_THAT(RunFieldstone(MakeServerArguments("index"), GeneratePages(2000)),
                Prints("Indexed 2,000"));
  }

  void Start() {
    server_.emplace(Arguments{"serve", "--data", data(), "--shards", "4", "--memory", "64M",
                              "--listen", port_.address()});
    server_->WaitForAddress();
  }
};

TEST_F(ServeTest, MatchesTheEmbeddedResultsAndStopsCleanly) {
  const ProcessResult served = SearchAsTrecRun();
  ASSERT_THAT(served, Prints("4 Q0 "));
  EXPECT_THAT(RunEmbedded("status"), Exits(1, "locked by another fieldstone process"));
  EXPECT_THAT(server_->Stop(SIGTERM), Exits(0, "stopping on SIGTERM"));
  EXPECT_EQ(RunEmbedded("search", MakeTrecFlags()).out, served.out);
  Start();
  EXPECT_THAT(server_->Stop(SIGINT), Exits(0, "stopping on SIGINT"));
}

TEST_F(ServeTest, KeepsAcknowledgedWritesThroughSigkill) {
  ASSERT_THAT(RunFieldstone(MakeServerArguments("delete", {"d1", "d2"})), Succeeds());
  ASSERT_THAT(RunFieldstone(MakeServerArguments("index"), R"({"id": "d3", "title": "Otter"})"),
              Succeeds());
  const ProcessResult before = SearchAsTrecRun();
  server_->Stop(SIGKILL);
  EXPECT_THAT(SearchAsTrecRun(), Exits(1, "cannot reach a server at " + port_.address()));
  Start();
  EXPECT_EQ(SearchAsTrecRun().out, before.out);
  EXPECT_EQ(CountDocuments(), 1998);
  EXPECT_THAT(RunFieldstone(MakeServerArguments("get", {"d3"})), Prints("Otter"));
}

TEST_F(ServeTest, RejectsAPortInUseAndAnUnflaggedPublicAddress) {
  const auto serve = [&](const std::string& address) {
    return RunFieldstone({"serve", "--data", GetPath("other"), "--listen", address});
  };
  EXPECT_THAT(serve(port_.address()), Exits(1, "in use"));
  EXPECT_THAT(serve("0.0.0.0:0"), Exits(1, "--allow-unauthenticated-remote-access"));
}

TEST_F(ServeTest, BenchCountsItsQueriesAndErrorsServedOrEmbedded) {
  const std::string too_long = Write("long.tsv", "1\tw1\n2\t" + std::string(20'000, 'x'));
  const auto check = [&](const Arguments& target) {
    const auto bench = [&](Arguments flags, int status) {
      flags.insert(flags.begin(), target.begin(), target.end());
      flags.insert(flags.end(), {"--json", "--connections", "3"});
      const ProcessResult result = RunFieldstone(flags);
      EXPECT_THAT(result, Exits(status, status == 0 ? "" : "1 of 2 queries failed"));
      return [report = ParseOutput<google::protobuf::Struct>(result)](const char* name) {
        return report.fields().at(name).number_value();
      };
    };
    const auto once = bench({"--queries", queries_, "--warmup", queries_}, 0);
    EXPECT_EQ(once("queries"), 4);
    EXPECT_EQ(once("oneRoundShare"), 1);
    EXPECT_GT(once("p50Us"), 0);
    EXPECT_GE(once("p99Us"), once("meanUs"));
    EXPECT_EQ(bench({"--queries", Write("half.tsv", "1\tw1\n2\tabsent\n")}, 0)("hitShare"), 0.5);
    EXPECT_GT(bench({"--queries", queries_, "--seconds", "0.5"}, 0)("queries"), 4);
    const auto paced = bench({"--queries", queries_, "--seconds", "0.5", "--rate", "100"}, 0);
    EXPECT_EQ(paced("queries"), 50);
    EXPECT_LT(paced("qps"), 103);
    EXPECT_EQ(bench({"--queries", too_long}, 1)("errors"), 1);

    Arguments listing = target;
    listing.insert(listing.end(), {"--json", "--queries", queries_, "--slowest", "9"});
    const auto report = ParseOutput<google::protobuf::Struct>(RunFieldstone(listing));
    std::vector<double> numbers;
    std::vector<double> latencies;
    for (const auto& search : report.fields().at("slowest").list_value().values()) {
      numbers.push_back(search.struct_value().fields().at("query").number_value());
      latencies.push_back(search.struct_value().fields().at("us").number_value());
    }
    ASSERT_THAT(numbers, testing::UnorderedElementsAre(1, 2, 3, 4));
    EXPECT_TRUE(std::is_sorted(latencies.rbegin(), latencies.rend()));
    EXPECT_EQ(latencies[0], report.fields().at("p99Us").number_value());
  };
  check(MakeServerArguments("bench"));
  server_->Stop(SIGTERM);
  check({"bench", "--data", data(), "--exhaustive"});
}

TEST_F(ServeTest, ServesThePythonExampleTwice) {
  for (int run = 0; run < 2; ++run) {
    const ProcessResult result =
        ChildProcess({port_.address()}, "", -1, FIELDSTONE_PYTHON_EXAMPLE).Wait();
    EXPECT_THAT(result, Succeeds());
    EXPECT_THAT(result.out,
                testing::MatchesRegex(
                    "[0-9.]+ osprey: Osprey, the fish hawk\n[0-9.]+ heron: Grey heron\n"));
  }
}

class ClusterTest : public ServerTest {
 protected:
  static constexpr int kShards = 3;

  // The broker comes first, and the load begins before there is any shard.
  void SetUp() override {
    server_.emplace(MakeBrokerArguments({0, 1, 2}, port_.address()));
    server_->WaitForAddress();
    ChildProcess load(MakeServerArguments("index"), GeneratePages(2000));
    ASSERT_TRUE(load.WaitForLog("retrying"));
    for (int shard = 0; shard < kShards; ++shard) StartShard(shard);
    ASSERT_THAT(load.Wait(), Prints("Indexed 2,000"));
  }

  Arguments MakeBrokerArguments(const std::vector<int>& shards, const std::string& address) const {
    Arguments arguments = {"broker", "--listen", address};
    for (const int shard : shards)
      arguments.insert(arguments.end(), {"--shard", GetShardAddress(shard)});
    return arguments;
  }

  const std::string& GetShardAddress(int shard) const { return shard_ports_[shard].address(); }

  void StartShard(int shard) {
    shards_[shard] = std::make_unique<ChildProcess>(Arguments{"shard", "--data",
                                                              GetPath("s" + std::to_string(shard)),
                                                              "--listen", GetShardAddress(shard)});
    shards_[shard]->WaitForAddress();
  }

  std::array<ReservedPort, kShards> shard_ports_;
  std::array<std::unique_ptr<ChildProcess>, kShards> shards_;
};

TEST_F(ClusterTest, RanksAsOneEmbeddedShardDoesAndStopsCleanly) {
  ASSERT_THAT(RunEmbedded("index", {}, GeneratePages(2000)), Succeeds());
  const ProcessResult served = SearchAsTrecRun();
  EXPECT_THAT(served, Prints("4 Q0 "));
  EXPECT_EQ(served.out, RunEmbedded("search", MakeTrecFlags()).out);
  EXPECT_EQ(RunFieldstone(MakeServerArguments("search", {"w1 w2"})).out,
            RunEmbedded("search", {"w1 w2"}).out);
  EXPECT_THAT(shards_[0]->Stop(SIGTERM), Succeeds());
  EXPECT_THAT(server_->Stop(SIGTERM), Succeeds());
}

TEST_F(ClusterTest, ReportsAKilledShardAndRecoversAfterItsRestart) {
  const ProcessResult before = SearchAsTrecRun();
  ASSERT_THAT(before, Prints("4 Q0 "));
  for (const int shard : {1, 0}) {
    const std::string name = "shard " + std::to_string(shard) + " (" + GetShardAddress(shard) + ")";
    shards_[shard]->Stop(SIGKILL);
    EXPECT_THAT(SearchAsTrecRun(), Exits(1, name));
    EXPECT_THAT(RunFieldstone(MakeServerArguments("status")), Exits(1, GetShardAddress(shard)));
    const ProcessResult partial =
        RunFieldstone(MakeServerArguments("search", {"--allow-partial", "--json", "w1"}));
    EXPECT_THAT(partial, Exits(0, name));
    EXPECT_THAT(ParseOutput<v1::SearchResponse>(partial).unreachable(), ElementsAre(name));
    EXPECT_EQ(GetHitIds(partial).size(), 10);

    StartShard(shard);
    const Deadline deadline = Clock::now() + 2s;
    ProcessResult after = SearchAsTrecRun();
    while (after.status != 0 && Clock::now() < deadline) after = SearchAsTrecRun();
    EXPECT_EQ(after.out, before.out) << after.err;
  }
}

TEST_F(ClusterTest, WritesRetryUntilAShardRestarts) {
  shards_[2]->Stop(SIGKILL);
  ChildProcess load(MakeServerArguments("index"), GeneratePages(3000));
  ChildProcess compaction(MakeServerArguments("compact"));
  ChildProcess rebuild(MakeServerArguments("check", {"--rebuild"}));
  ASSERT_TRUE(load.WaitForLog("retrying"));
  ASSERT_TRUE(compaction.WaitForLog("retrying"));
  ASSERT_TRUE(rebuild.WaitForLog("retrying"));
  StartShard(2);
  EXPECT_THAT(load.Wait(), Succeeds());
  EXPECT_THAT(compaction.Wait(), Succeeds());
  EXPECT_THAT(rebuild.Wait(), Succeeds());
  EXPECT_EQ(CountDocuments(), 3000);
}

TEST_F(ClusterTest, RejectsAMismatchedShardListAndAShardAsTheServer) {
  for (const std::vector<int>& list : {std::vector{1, 0, 2}, std::vector{0, 1}}) {
    const ChildProcess broker(MakeBrokerArguments(list, "127.0.0.1:0"));
    EXPECT_THAT(RunFieldstone({"search", "--server", broker.WaitForAddress(), "w1"}),
                Exits(1, "--shard"));
  }
  EXPECT_THAT(RunFieldstone({"search", "--server", GetShardAddress(0), "w1"}),
              Exits(1, "not of a shard"));
}

}  // namespace
}  // namespace fieldstone::cli
