#include <simdjson.h>

#include <fstream>
#include <iterator>

#include "absl/strings/substitute.h"
#include "tests/tools/cli/command_test.h"

namespace fieldstone::cli {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int kTopics = 24;

// For each topic, one page has it in the title and another in the summary.
class EvaluationTest : public CommandTest {
 protected:
  void SetUp() override {
    std::string pages;
    std::string queries;
    for (int t = 0; t < kTopics; ++t) {
      pages += absl::Substitute(R"({"id": "title t$0", "title": "t$0 x y", "body": "a b c d e"}
{"id": "summary t$0", "summary": "t$0"}
)",
                                t);
      queries += absl::Substitute("t$0\t-t$0\n", t);
    }
    ASSERT_THAT(RunEmbedded("index", {"-"}, pages), Succeeds());
    queries_ = Write("queries", queries);
  }

  // Runs `subcommand` with the judgment that the pages of that `kind` are the relevant ones.
  ProcessResult RunWithJudgments(const std::string& subcommand, const std::string& kind,
                                 Arguments arguments) const {
    arguments.insert(arguments.end(),
                     {"--queries", queries_, "--qrels", WriteQrels(kind, 0, kTopics)});
    return RunEmbedded(subcommand, arguments);
  }

  std::string WriteQrels(const std::string& kind, int first, int end) const {
    std::string qrels;
    for (int t = first; t < end; ++t) {
      qrels += absl::Substitute("t$0\t$1 t$0\t1\n", t, kind);
    }
    return Write(kind + std::to_string(first), qrels);
  }

  static double GetNumberAt(const ProcessResult& result, std::string_view pointer) {
    EXPECT_THAT(result, Succeeds());
    simdjson::dom::parser parser;
    return parser.parse(result.out).at_pointer(pointer).get_double();
  }

  std::string output_path() const { return GetPath("tuned.json"); }
  std::string ReadOutputFile() const {
    std::ifstream file(output_path());
    return {std::istreambuf_iterator(file), {}};
  }

  std::string queries_;
};

TEST_F(EvaluationTest, EvalReadsPlainWordsUnlessAsked) {
  const ProcessResult plain = RunWithJudgments("eval", "summary", {"--json"});
  EXPECT_DOUBLE_EQ(GetNumberAt(plain, "/mrr"), 0.5);
  EXPECT_NEAR(GetNumberAt(plain, "/ndcg10"), 0.6309, 1e-4);
  EXPECT_EQ(GetNumberAt(plain, "/first"), 0);
  EXPECT_THAT(RunWithJudgments("eval", "summary", {"--operators"}),
              Exits(0, "no relevant document at all"));
  EXPECT_EQ(GetNumberAt(RunWithJudgments("eval", "summary", {"--k", "1", "--json"}), "/mrr"), 0);
}

TEST_F(EvaluationTest, EvalNamesNoCutoffBeyondTheDepth) {
  const ProcessResult shallow = RunWithJudgments("eval", "summary", {"--k", "5", "--json"});
  EXPECT_EQ(GetNumberAt(shallow, "/recall5"), 1);
  EXPECT_DOUBLE_EQ(GetNumberAt(shallow, "/p5"), 0.2);
  EXPECT_THAT(shallow.out, testing::Not(testing::ContainsRegex("recall100|ndcg10|p10")));
  EXPECT_THAT(RunWithJudgments("eval", "summary", {"--k", "10", "--measure", "recall100"}),
              Exits(2, "--measure recall100 needs 100 hits"));
}

TEST_F(EvaluationTest, DropsAHitWithTheIdOfItsQuery) {
  // Each query ranks the document of its own id first, and then the relevant one.
  std::string documents;
  std::string queries;
  std::string beir_qrels;
  std::string trec_qrels;
  for (int id = 0; id < kTopics; ++id) {
    documents += absl::Substitute(R"({"id": $0, "title": "w$0"}
{"id": "answer$0", "body": "w$0 and more"}
)",
                                  id);
    queries += absl::Substitute("$0\tw$0\n", id);
    beir_qrels += absl::Substitute("$0\tanswer$0\t1\n", id);
    trec_qrels += absl::Substitute("$0 0 answer$0 1\n", id);
  }
  ASSERT_THAT(RunEmbedded("index", {}, documents), Succeeds());
  Write("queries", queries);
  const auto run_json = [&](const char* subcommand, const std::string& qrels, Arguments arguments) {
    arguments.insert(arguments.end(),
                     {"--json", "--queries", queries_, "--qrels", Write("qrels", qrels)});
    return RunEmbedded(subcommand, arguments);
  };
  EXPECT_EQ(GetNumberAt(run_json("eval", beir_qrels, {"--k", "1"}), "/mrr"), 1);
  EXPECT_EQ(GetNumberAt(run_json("eval", beir_qrels, {"--identical-ids", "keep"}), "/mrr"), 0.5);
  EXPECT_EQ(GetNumberAt(run_json("eval", trec_qrels, {}), "/mrr"), 0.5);
  EXPECT_EQ(GetNumberAt(run_json("eval", trec_qrels, {"--identical-ids", "drop"}), "/mrr"), 1);
  EXPECT_EQ(GetNumberAt(run_json("eval", "1\t1\t1\n", {}), "/mrr"), 1) << "it is judged relevant";
  const ProcessResult tuned = run_json("tune", beir_qrels, {"--out", output_path()});
  EXPECT_EQ(GetNumberAt(tuned, "/fittedOn/start"), 1);
  EXPECT_EQ(GetNumberAt(tuned, "/refits"), 0);
}

TEST_F(EvaluationTest, EvalComparesEachRankingWithTheFirst) {
  const std::string targets = Write("targets", "t1\tsummary t1\nt2\tsummary t2\nt3\ttitle t3\n");
  Arguments arguments = {"--known-items", targets, "--measure", "mrr", "--profile", "default"};
  arguments.insert(arguments.end(),
                   {"--profile", Write("p.json", R"({"fields": {"summary": {"weight": 9}}})")});
  EXPECT_THAT(RunEmbedded("eval", arguments),
              AllOf(Prints("+0.1667  1.0000    2     1"), Prints("-0.5000  3      t3")));
  arguments.emplace_back("--json");
  const ProcessResult json = RunEmbedded("eval", arguments);
  EXPECT_DOUBLE_EQ(GetNumberAt(json, "/rankings/1/first"), 2 / 3.0);
  EXPECT_EQ(GetNumberAt(json, "/rankings/1/comparisons/mrr/won"), 2);
}

TEST_F(EvaluationTest, TuneWritesAProfileThatSearchAccepts) {
  EXPECT_THAT(RunWithJudgments("tune", "summary", {"--out", output_path()}),
              AllOf(Prints("Tuning gains"), Prints("Wrote the tuned profile"),
                    Prints("collection update NAME --profile " + output_path())));
  EXPECT_THAT(GetHitIds(RunEmbedded("search", {"--profile", output_path(), "--json", "t1"})),
              ElementsAre("summary t1", "title t1"));
}

TEST_F(EvaluationTest, TuneReportsNoGainAndWritesTheStartingProfile) {
  EXPECT_THAT(RunWithJudgments("tune", "title",
                               {"--out", output_path(), "--profile", "site", "--set", "k1=1.25"}),
              AllOf(Prints("No gain"), Prints("Wrote the starting profile")));
  EXPECT_THAT(ReadOutputFile(), AllOf(HasSubstr(R"("k1": 1.25,)"), HasSubstr(R"({"weight": 12,)")));
}

TEST_F(EvaluationTest, TuneReportsALossOnTestQueries) {
  const ProcessResult result =
      RunEmbedded("tune", {"--queries", queries_, "--qrels", WriteQrels("summary", 0, 14),
                           "--test-qrels", WriteQrels("title", 14, kTopics), "--out", output_path(),
                           "--measure", "mrr", "--json"});
  EXPECT_EQ(GetNumberAt(result, "/fittedOn/tuned"), 1);
  EXPECT_EQ(GetNumberAt(result, "/heldOut/difference"), -0.5);
  EXPECT_EQ(GetNumberAt(result, "/heldOut/lost"), 10);
}

TEST_F(EvaluationTest, RejectsInvalidInputAndKeepsTheOutputFile) {
  EXPECT_THAT(RunEmbedded("eval", {"--queries", queries_}), Exits(2, "give either"));
  EXPECT_THAT(RunWithJudgments("eval", "title", {"--measure", "p"}), Exits(2, "give a cutoff"));
  EXPECT_THAT(RunWithJudgments("eval", "title", {"--profile", "nope"}),
              Exits(1, "unknown profile"));
  EXPECT_THAT(RunWithJudgments("eval", "title", {"--run", queries_}),
              Exits(1, ":1: the line is not from"));
  EXPECT_THAT(
      RunWithJudgments("eval", "title", {"--run", Write("run", "1 Q0 a 1 2 x\n1 Q0 a 2 1 x")}),
      Exits(1, "run:2: the document 'a' is ranked twice"));

  Write("tuned.json", "earlier");
  EXPECT_THAT(RunWithJudgments("tune", "title", {}), Exits(2, "give --out"));
  EXPECT_THAT(RunWithJudgments("tune", "title", {"--out", queries_}), Exits(2, "would overwrite"));
  EXPECT_THAT(RunWithJudgments("tune", "title", {"--out", GetPath("no/p.json")}),
              Exits(1, "cannot write"));
  EXPECT_THAT(RunWithJudgments("tune", "title",
                               {"--out", output_path(), "--folds", "3", "--test-share", "0.5"}),
              Exits(2, "only one of"));
  EXPECT_THAT(RunWithJudgments("tune", "title", {"--out", output_path(), "--collection", "nope"}),
              Exits(1, "nope"));
  EXPECT_EQ(ReadOutputFile(), "earlier");
}

}  // namespace
}  // namespace fieldstone::cli
