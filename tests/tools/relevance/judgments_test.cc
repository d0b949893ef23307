#include "tools/relevance/judgments.h"

#include "tests/indexer/test_files.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::relevance {
namespace {

using testing::ElementsAre;

class JudgmentsTest : public FileTest {
 protected:
  absl::StatusOr<Qrels> Read(std::string_view text) const { return ReadQrels(Write("r", text)); }

  static auto IsRejected(const char* text) {
    return FailsWith(absl::StatusCode::kInvalidArgument, text);
  }
};

TEST_F(JudgmentsTest, ReadsEveryQrelsFormat) {
  const Qrels expected = {{"1", {{"a", 2}, {"b", -1}}}, {"q2", {{"a", 0}}}};
  for (const char* text : {
           "1 0 a 2\n 1  Q0 b -1 \nq2 0 a 0\n1 0 a 2",
           "1\t0\ta\t2\t\n1 0\tb\t-1\nq2\t0 a 0\n",
           "1\t0 a\t2\n1\t0\tb -1\nq2\tQ0 a\t0\n",
           "\ufeffquery-id\tcorpus-id\tscore\r\n1\ta\t2.0\r\n1\tb\t-1\r\n\r\nq2\ta\t0\r\n",
           "Query ID\tDocument ID\tGrade\n\"1\"\t\"a\"\t\"2\"\n1\tb\t-1\nq2\ta\t0\n",
           "score\tdoc_id\tqid\trank\n2\ta\t1\t7\n-1\tb\t1\t8\n0\ta\tq2\t9\n",
           R"({"query-id": 1, "corpus-id": "a", "score": 2}
              {"query-id": "1", "corpus-id": "b", "score": "-1"}
              {"query_id": "q2", "doc_id": "a", "relevance": 0})",
       }) {
    EXPECT_EQ(ValueOrDie(Read(text)), expected) << text;
  }
}

TEST_F(JudgmentsTest, FindsAnIdWithASpaceInEitherSpelling) {
  EXPECT_EQ(GetGrade(ValueOrDie(Read("1\tmy page\t3")).at("1"), "my page"), 3);
  const Grades escaped = ValueOrDie(Read("1 0 my%20page 3")).at("1");
  EXPECT_EQ(GetGrade(escaped, "my page"), 3);
  EXPECT_EQ(GetGrade(escaped, "my"), 0);
  EXPECT_EQ(DecodeTrecId("my%20page%09%41 100%"), "my page\t%41 100%");
}

TEST_F(JudgmentsTest, NamesTheLineOfABadJudgment) {
  EXPECT_THAT(Read("1 Q0 a 1 2.5 run"), IsRejected("r:1: the line is not a judgment"));
  EXPECT_THAT(Read(R"({"query-id": 1, "score": 1})"),
              IsRejected("r:1: the line is not a judgment"));
  EXPECT_THAT(Read("1 0 7 1\n1 0 8"), IsRejected("r:2: the line has 3 columns"));
  EXPECT_THAT(Read("1 0 a 1\n1 0 a 2"), IsRejected("r:2: the document 'a' has the grade 1"));
  for (const std::string grade : {"0.5", "yes", "nan", "inf", "1e10"}) {
    EXPECT_THAT(Read("1 0 a " + grade), IsRejected("is not a whole number")) << grade;
  }
  EXPECT_THAT(Read("qid docno label iteration\n1 a 1 0"),
              IsRejected("r:1: the grade must be the last"));
  EXPECT_THAT(Read("query-id\tcorpus-id\tscore\n"), IsRejected("holds no judgments"));
}

TEST_F(JudgmentsTest, KeepsTheQueriesThatHaveTextAndJudgments) {
  const std::string qrels = Write("r", "1 0 a 1\n2 0 b 0\n9 0 c 1\n");
  const JudgedQueries judged =
      ValueOrDie(ReadJudgedQueries(Write("q", "2\ty\n3\tz\n4\tw\n1\tx\n2\ty\n9\t\n"), qrels));
  EXPECT_THAT(judged.queries,
              ElementsAre(JudgedQuery{"2", "y", {{"b", 0}}}, JudgedQuery{"1", "x", {{"a", 1}}}));
  EXPECT_EQ(judged.unjudged_count, 2);
  EXPECT_EQ(judged.missing_text_count, 1);

  EXPECT_THAT(ReadJudgedQueries(Write("q", "1\tx\n1\ty"), qrels), IsRejected("have the id 1"));
  EXPECT_THAT(ReadJudgedQueries(Write("q", "001\tx"), qrels), IsRejected("such as '001'"));
}

TEST_F(JudgmentsTest, GroupsKnownItemsByQuery) {
  EXPECT_THAT(
      ValueOrDie(ReadKnownItems(Write("k", "Query\tID\nred fox\ta\n\"a b\"\tc d\t\nred fox\tb\n")))
          .queries,
      ElementsAre(JudgedQuery{"1", "red fox", {{"a", 1}, {"b", 1}}},
                  JudgedQuery{"2", "\"a b\"", {{"c d", 1}}}));
  EXPECT_EQ(ValueOrDie(ReadKnownItems(Write("k", "Question\tURL\nx\ta"))).queries.size(), 1);
  EXPECT_THAT(ValueOrDie(ReadKnownItems(Write("k", "id\tquery\na\tx"))).queries,
              ElementsAre(JudgedQuery{"1", "x", {{"a", 1}}}));
  EXPECT_THAT(ReadKnownItems(Write("k", "x\ta\nred fox b")), IsRejected("k:2: write a query"));
  EXPECT_THAT(ReadKnownItems(Write("k", "1\tx\ta")), IsRejected("k:1: write a query"));
}

}  // namespace
}  // namespace fieldstone::relevance
