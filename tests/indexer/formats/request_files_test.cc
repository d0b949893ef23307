#include "indexer/formats/request_files.h"

#include "tests/indexer/test_files.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::indexer {
namespace {

using testing::ElementsAre;

auto IsInvalid(const char* text) { return FailsWith(absl::StatusCode::kInvalidArgument, text); }

using RequestFilesTest = FileTest;

TEST_F(RequestFilesTest, ReadsQueriesWithTheirQuotesAndWithoutAHeader) {
  EXPECT_THAT(
      ValueOrDie(ReadQueries(Write("q", "\ufeffQuery ID\ttext\r\n1\t\"a b\" c \r\n\r\n 2 \t\n"))),
      ElementsAre(NamedQuery{"1", "\"a b\" c"}, NamedQuery{"2", ""}));
}

TEST_F(RequestFilesTest, DistinguishesSpreadsheetQuotingFromPhrases) {
  const auto read_text = [&](const std::string& id, const std::string& text) {
    const NamedQuery query = ValueOrDie(ReadQueries(Write("q", id + "\t" + text))).at(0);
    EXPECT_EQ(query.id, "1");
    return query.text;
  };
  EXPECT_EQ(read_text("1", R"("a b")"), R"("a b")");
  EXPECT_EQ(read_text("1", R"("a b" "c d")"), R"("a b" "c d")");
  EXPECT_EQ(read_text("1", R"("""a b"" c")"), R"("a b" c)");
  EXPECT_EQ(read_text("1", "\"a\tb\"\tclass"), "a\tb");
  EXPECT_EQ(read_text(R"("1")", R"("a b")"), "a b");
}

TEST_F(RequestFilesTest, ReadsOnlyTheIdAndTextColumns) {
  for (const char* file : {"1\toak\tchair\n", "query_id\tquery\tquery_class\n1\toak\tchair\n",
                           "class\tQuery\tqid\nchair\toak\t1\n", "\"1\"\t\"oak\"\t\n"}) {
    EXPECT_THAT(ValueOrDie(ReadQueries(Write("q", file))), ElementsAre(NamedQuery{"1", "oak"}))
        << file;
  }
  EXPECT_THAT(ReadQueries(Write("q", "id\tclass\tquery\n1\tchair\n")),
              IsInvalid("q:2: the line has 2 columns"));
}

TEST_F(RequestFilesTest, ReadsQueriesInJson) {
  EXPECT_THAT(
      ValueOrDie(ReadQueries(Write("q", R"({"_id": "a", "text": "\"x\"\ty", "metadata": {}})"
                                        "\n"
                                        R"({"query": "z", "qid": 7})"))),
      ElementsAre(NamedQuery{"a", "\"x\"\ty"}, NamedQuery{"7", "z"}));
  EXPECT_THAT(ReadQueries(Write("q", R"({"_id": "a"})")), IsInvalid("q:1: a query in JSON needs"));
  EXPECT_THAT(ReadQueries(Write("q", R"({"_id": "a"},)")), IsInvalid("not one whole JSON object"));
}

TEST_F(RequestFilesTest, NamesTheLineOfABadQuery) {
  EXPECT_THAT(ReadQueries(Write("q", "1\ta\n2,b\n")), IsInvalid("q:2: the line has no tab"));
  EXPECT_THAT(ReadQueries(Write("q", "1\tcaf\xe9\n")),
              IsInvalid("q:1: the line is not valid UTF-8"));
  EXPECT_THAT(ReadQueries(Write("q", "red fox\t1\n")), IsInvalid("q:1: the query's id"));
}

TEST_F(RequestFilesTest, ReadsIdsExactly) {
  EXPECT_THAT(ValueOrDie(ReadIds(Write("ids", "\ufeffa\r\n\r\nb c \r\nid"))),
              ElementsAre("a", "b c ", "id"));
  EXPECT_THAT(ReadIds(Write("ids", "a\n" + std::string(513, 'x'))), IsInvalid("ids:2: "));
}

TEST_F(RequestFilesTest, ReadsAProfileSavedOnWindows) {
  const v1::Profile profile = ValueOrDie(ReadProfile(Write(
      "p", "\ufeff{\r\n \"k1\": 1.5,\r\n\r\n \"fields\": {\"title\": {\"weight\": 0}}\r\n}")));
  EXPECT_EQ(profile.k1(), 1.5);
  EXPECT_TRUE(profile.fields().at("title").has_weight());
}

TEST_F(RequestFilesTest, NamesAMisspeltProfileKey) {
  EXPECT_THAT(ReadProfile(Write("p", R"({"titleBoost": 2})")), IsInvalid("titleBoost"));
  EXPECT_THAT(ReadProfile(Write("p", "")), IsInvalid("is not a profile"));
}

}  // namespace
}  // namespace fieldstone::indexer
