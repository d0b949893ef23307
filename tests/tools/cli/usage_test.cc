#include <filesystem>

#include "tests/tools/cli/command_test.h"

namespace fieldstone::cli {
namespace {

using UsageTest = CommandTest;

TEST_F(UsageTest, EveryCommandHasHelpWithAnExample) {
  EXPECT_THAT(RunFieldstone({"--version"}), Prints("fieldstone 0."));
  const ProcessResult overview = RunFieldstone({"-h"});
  for (const std::string subcommand : {"serve", "shard", "broker", "index", "get", "delete",
                                       "search", "status", "bench", "compact"}) {
    EXPECT_THAT(overview, Prints("\n  " + subcommand + " "));
    const ProcessResult help = RunFieldstone({subcommand, "--help"});
    EXPECT_THAT(help, Prints("Usage: fieldstone " + subcommand));
    EXPECT_THAT(help, Prints("\nExample"));
  }
  EXPECT_THAT(RunFieldstone({"help", "collection", "create"}), Prints("--fields A,B,C"));
}

TEST_F(UsageTest, UsageErrorsExitWithTwoAndCreateNothing) {
  EXPECT_THAT(RunFieldstone({}), Exits(2, "no command"));
  EXPECT_THAT(RunFieldstone({"serach"}), Exits(2, "unknown command 'serach'"));
  EXPECT_THAT(RunFieldstone({"collection"}), Exits(2, "create, list"));
  EXPECT_THAT(RunFieldstone({"--json", "status", "--data", data()}), Exits(2, "after the command"));
  EXPECT_THAT(RunFieldstone({"serve"}), Exits(2, "--data"));
  EXPECT_THAT(RunFieldstone({"broker"}), Exits(2, "--shard"));
  EXPECT_THAT(RunFieldstone({"status", "--server", "nowhere"}), Exits(2, "HOST:PORT"));
  EXPECT_THAT(RunFieldstone({"status", "--data", ""}), Exits(2, "needs a value"));
  EXPECT_THAT(RunFieldstone({"collection", "create", "--data", data(), "c", "--fields", "id"}),
              Exits(2, "id"));

  const ReservedPort port;
  EXPECT_THAT(RunFieldstone({"broker", "--shard", port.address(), "--shard", port.address()}),
              Exits(2, "twice"));
  EXPECT_THAT(RunFieldstone({"index", "--server", port.address(), "--shards", "2"}),
              Exits(2, "need --data"));
  EXPECT_THAT(RunEmbedded("index", {"--server", port.address()}), Exits(2, "not both"));
  EXPECT_THAT(RunEmbedded("index", {"--shards", "0"}), Exits(2, "from 1 to"));
  EXPECT_THAT(RunEmbedded("index", {"--memory", "512"}), Exits(2, "such as 512M"));
  EXPECT_THAT(RunEmbedded("shard"), Exits(2, "--listen"));
  EXPECT_THAT(RunEmbedded("search"), Exits(2, "fieldstone search --help"));
  EXPECT_THAT(RunEmbedded("search", {"a", "--k"}), Exits(2, "--k needs a value"));
  EXPECT_THAT(RunEmbedded("search", {"--k", "0", "a"}), Exits(2, "from 1 to 10000"));
  EXPECT_THAT(RunEmbedded("search", {"--k", "10001", "a"}), Exits(2, "from 1 to 10000"));
  EXPECT_THAT(RunEmbedded("search", {"--scorer", "tfidf", "a"}), Exits(2, "bm25f-simple"));
  EXPECT_THAT(RunEmbedded("search", {"--timeout", "-1", "a"}), Exits(2, "--timeout"));
  EXPECT_THAT(RunEmbedded("search", {"--trec", "a"}), Exits(2, "--queries"));
  EXPECT_THAT(RunEmbedded("search", {"paris", "-hotel"}), Exits(2, "put -- before"));
  EXPECT_THAT(RunEmbedded("search", {"caf\xe9"}), Exits(2, "UTF-8"));
  EXPECT_THAT(RunEmbedded("get"), Exits(2, "one document id"));
  EXPECT_THAT(RunEmbedded("delete"), Exits(2, "--ids"));
  EXPECT_THAT(RunEmbedded("bench"), Exits(2, "--queries"));
  EXPECT_THAT(RunEmbedded("status", {"now"}), Exits(2, "unexpected argument 'now'"));
  EXPECT_FALSE(std::filesystem::exists(data()));
}

TEST_F(UsageTest, RejectsTwoValuesForOneFlagOrName) {
  EXPECT_THAT(RunEmbedded("search", {"--boost", "a:1", "--boost=b:2", "q"}),
              Exits(2, "--boost is given twice, as 'a:1' and 'b:2'"));
  EXPECT_THAT(RunEmbedded("index", {"--collection", "a", "--collection", "b"}),
              Exits(2, "--collection is given twice"));
  EXPECT_THAT(RunEmbedded("delete", {"--data", GetPath("other"), "a"}),
              Exits(2, "--data is given twice"));
  EXPECT_THAT(RunEmbedded("search", {"--set", "titleBonus=1", "--set", "title_bonus=2", "q"}),
              Exits(2, "is given twice"));
  EXPECT_THAT(RunEmbedded("search", {"--scorer", "bm25", "--set", "scorer=bm25f", "q"}),
              Exits(2, "is given twice"));
  EXPECT_THAT(RunFieldstone({"alias", "set", "--data", data(), "live", "a", "live", "b"}),
              Exits(2, "the alias 'live' is given twice"));
  EXPECT_THAT(RunFieldstone({"collection", "create", "--data", data(), "c", "--attribute", "a:time",
                             "--attribute", "A:number"}),
              Exits(2, "the attribute 'a' is given twice"));
  EXPECT_FALSE(std::filesystem::exists(data()));
}

TEST_F(UsageTest, AcceptsEqualValuesAndAFlagOverASetting) {
  const std::string config = Write("config.yaml", "collection: configured\n");
  ASSERT_THAT(RunEmbedded("index", {"--config", config, "--collection", "a", "--collection", "a"},
                          R"({"id": "x", "title": "T"})"),
              Succeeds());
  EXPECT_THAT(RunEmbedded("search", {"--collection", "a", "--json", "--json", "--set", "b=0",
                                     "--set", "title.b=1", "t"}),
              Prints(R"("x")"));
}

}  // namespace
}  // namespace fieldstone::cli
