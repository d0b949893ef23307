// The commands that choose, show and export how documents rank.

#include <algorithm>

#include "tests/tools/cli/command_test.h"

namespace fieldstone::cli {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class RankingTest : public CommandTest {
 protected:
  void SetUp() override {
    ASSERT_THAT(RunFieldstone({"collection", "create", "default", "--data", data(), "--shards", "2",
                               "--fields", "title,body"}),
                Succeeds());
    ASSERT_THAT(RunEmbedded("index", {},
                            R"({"id": "on moss", "title": "Moss", "body": "green and soft"}
                            {"id": "wall", "title": "Walls", "body": "moss moss moss"}
                            {"id": "sky", "title": "Sky", "body": "blue and wide"})"),
                Succeeds());
  }

  ProcessResult RunProfile(const std::string& subcommand, Arguments arguments = {}) const {
    arguments.insert(arguments.begin(), {"profile", subcommand, "--data", data()});
    return RunFieldstone(arguments);
  }
};

TEST_F(RankingTest, ExplanationRowsSumToTheScore) {
  // Every field has the average length, so x is 5; idf is ln(1.6).
  const std::string table =
      R"(TERM         DF    IDF  TF  LENGTH  AVERAGE  W     B  W*TF/B  SATURATION   SCORE
moss          2  0.470                                  5.00       0.714  0.3357
  title                  1       1      1.0  5  1.00    5.00
title bonus                                                               2.0000
total                                                                     2.3357
)";
  EXPECT_THAT(RunEmbedded("search", {"--explain", "moss"}), Prints("on moss  Moss\n" + table));
  EXPECT_THAT(RunEmbedded("explain", {"on moss", "moss"}),
              AllOf(Prints("'on moss' matches."), Prints(table)));
  const auto response =
      ParseOutput<v1::SearchResponse>(RunEmbedded("search", {"--explain", "--json", "moss"}));
  EXPECT_EQ(response.hits(1).explanation().score(), response.hits(1).score());
}

TEST_F(RankingTest, ExplainsANonMatchingDocument) {
  EXPECT_THAT(RunEmbedded("explain", {"--", "wall", "moss", "-walls"}),
              Prints("'wall' does not match: it has the excluded word 'wall'."));
  EXPECT_THAT(RunEmbedded("explain", {"hedge", "moss"}), Exits(1, "the id 'hedge'"));
  EXPECT_THAT(RunEmbedded("explain", {"wall"}), Exits(2, "and then a query"));
}

TEST_F(RankingTest, SetsSavesShowsAndDeletesProfiles) {
  const auto ids = [this](Arguments flags) {
    flags.insert(flags.end(), {"--json", "moss"});
    return GetHitIds(RunEmbedded("search", flags));
  };
  EXPECT_THAT(ids({}), ElementsAre("on moss", "wall"));
  EXPECT_THAT(ids({"--set", "titleBonus=0", "--set", "body.weight=9"}),
              ElementsAre("wall", "on moss"));
  EXPECT_THAT(RunProfile("save", {"v1.2", "--profile", "site", "--set", "title.weight=0"}),
              Succeeds());
  EXPECT_THAT(ids({"--profile", "v1.2"}), ElementsAre("wall"));
  EXPECT_THAT(ids({"--profile", Write("shown.json", RunProfile("show", {"v1.2"}).out)}),
              ElementsAre("wall"));
  EXPECT_THAT(RunProfile("list"),
              AllOf(Prints("built in, serving  bm25f, k1 2,"), Prints("\nv1.2 ")));
  EXPECT_THAT(RunProfile("delete", {"v1.2"}), Succeeds());
  EXPECT_THAT(RunProfile("show", {"v1.2"}), Exits(1, "unknown profile 'v1.2'"));

  for (const char* setting : {"k1", "k1=fast", "k2=1", "title=3", "title.k1=3", "classicScale=2"})
    EXPECT_THAT(RunEmbedded("search", {"--set", setting, "moss"}), Exits(2, "FIELD.weight"));
  EXPECT_THAT(RunEmbedded("search", {"--set", "url.b=1", "moss"}), Exits(1, "unknown field 'url'"));
  EXPECT_THAT(RunProfile("save", {"tuned.json"}), Exits(2, "--profile FILE"));
}

TEST_F(RankingTest, WritesFeaturesAsALetorFile) {
  const std::string queries = Write("queries.tsv", "none\tblue\nq7\t-moss\n");
  const std::string qrels = Write("qrels.txt", "q7 0 wall 2\nq7 0 sky -1\nq7 0 absent 1\n");
  const ProcessResult result =
      RunEmbedded("features", {"--queries", queries, "--qrels", qrels, "--with-judged"});
  ASSERT_THAT(result, Exits(0, "left out 1 query"));
  EXPECT_THAT(result.out,
              AllOf(StartsWith("# 1:score 2:boost 3:bm25f "),
                    HasSubstr(" 16:body.length\n0 qid:1 1:2.3357"),
                    HasSubstr(" 16:3 # q7 on%20moss\n2 qid:1 1:0.2820"),
                    HasSubstr(" # q7 wall\n0 qid:1 1:0 2:0 "), testing::EndsWith(" # q7 sky\n")));
  EXPECT_EQ(std::ranges::count(RunEmbedded("features", {"--queries", queries}).out, '\n'), 4);
  EXPECT_THAT(RunEmbedded("features", {"--queries", queries, "--with-judged"}),
              Exits(2, "--qrels"));
}

}  // namespace
}  // namespace fieldstone::cli
