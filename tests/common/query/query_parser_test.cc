#include "common/query/query_parser.h"

#include <cstdint>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/limits.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/common/query/parse_query.h"
#include "tests/support/repeat.h"
#include "tests/support/status_matchers.h"

namespace fieldstone {
namespace {

using ::testing::ElementsAre;

CompiledQuery CompileText(std::string_view text, QuerySyntax syntax = QuerySyntax::kOperators) {
  CompiledQuery query;
  EXPECT_OK(ParseQuery(text, syntax, Schema::Standard(), query));
  return query;
}

std::string JoinTerms(const CompiledQuery& query, const PerTerm<int>& terms) {
  return absl::StrJoin(terms, " ", [&](std::string* out, int term) { *out += query.terms[term]; });
}

std::string FormatFieldPrefix(int field) {
  return field == kAnyField ? "" : Schema::Standard().fields()[field] + ":";
}

// Returns the scoring clauses, then the +[required] and -[excluded] phrases.
std::string FormatCompiledQuery(std::string_view text,
                                QuerySyntax syntax = QuerySyntax::kOperators) {
  const CompiledQuery query = CompileText(text, syntax);
  std::vector<std::string> parts;
  for (const auto [term, field] : query.scored)
    parts.push_back(FormatFieldPrefix(field) + query.terms[term]);
  for (const auto& [terms, field] : query.required) {
    parts.push_back(absl::StrCat("+", FormatFieldPrefix(field), "[", JoinTerms(query, terms), "]"));
  }
  for (const auto& [terms, field] : query.excluded) {
    parts.push_back(absl::StrCat("-", FormatFieldPrefix(field), "[", JoinTerms(query, terms), "]"));
  }
  return absl::StrJoin(parts, " ");
}

std::string FormatTitleTerms(std::string_view text) {
  const CompiledQuery query = CompileText(text);
  return JoinTerms(query, query.title_terms) + (query.title_terms_are_stop_words ? " (stop)" : "");
}

TEST(QueryParserTest, ScoresRepeatsButListsEachTermOnce) {
  EXPECT_EQ(FormatCompiledQuery("Cats dog cat"), "cat dog cat");
  EXPECT_THAT(CompileText("Cats dog cat").terms, ElementsAre("cat", "dog"));
}

TEST(QueryParserTest, ParsesPlusAndMinus) {
  EXPECT_EQ(FormatCompiledQuery("cat +dog -fox owl"), "cat dog owl +[dog] -[fox]");
  EXPECT_EQ(FormatCompiledQuery("+C++ -C#"), "c++ +[c++] -[c#]");
  EXPECT_EQ(FormatCompiledQuery("猫\u3000-狗"), "猫 -[狗]");
  EXPECT_EQ(FormatCompiledQuery("-fox"), "-[fox]");
  EXPECT_EQ(FormatCompiledQuery("rm +--force"), "rm forc +[forc]");
  EXPECT_EQ(FormatCompiledQuery(R"("steel"-frame)"), "steel frame +[steel]");
}

TEST(QueryParserTest, ParsesPhrasesInAnyQuotes) {
  EXPECT_EQ(FormatCompiledQuery(R"("red fox" den)"), "red fox den +[red fox]");
  EXPECT_EQ(FormatCompiledQuery("“red fox” („old den“)"), "red fox old den +[red fox] +[old den]");
  EXPECT_EQ(FormatCompiledQuery(R"(den -"red fox" +"old owl")"),
            "den old owl +[old owl] -[red fox]");
  EXPECT_EQ(FormatCompiledQuery(R"("red -fox title:den")"), "red fox titl den +[red fox titl den]");
  EXPECT_EQ(FormatCompiledQuery("去“图书”"), "去 图 书 +[图 书]");
  EXPECT_EQ(FormatCompiledQuery("«\u202Fred fox\u202F» »old den«"),
            "red fox old den +[red fox] +[old den]");
  EXPECT_EQ(FormatCompiledQuery("「東京」\u2003-『大阪』"), "東 京 +[東 京] -[大 阪]");
}

TEST(QueryParserTest, ScoresBigramsOfOptionalCjkCharacters) {
  EXPECT_EQ(FormatCompiledQuery("图书馆 猫 title:서울"),
            "图 书 馆 猫 title:서 title:울 图书 书馆 title:서울");
  EXPECT_EQ(FormatTitleTerms("图书馆"), "图 书 馆");
  EXPECT_EQ(CompileText("图书馆").exact_title.size(), 3);
  EXPECT_EQ(CompileText(Repeat("猫", kMaxQueryTerms - 1)).scored.size(), kMaxQueryTerms);
}

TEST(QueryParserTest, MakesPhraseOfCompoundWordOnlyAfterOperator) {
  EXPECT_EQ(FormatCompiledQuery("+steel-frame -red_fox"), "steel frame +[steel frame] -[red fox]");
  EXPECT_EQ(FormatCompiledQuery("steel-frame title:red-fox"), "steel frame title:red title:fox");
}

TEST(QueryParserTest, ParsesFieldPrefixes) {
  EXPECT_EQ(FormatCompiledQuery("Title:cat dog"), "title:cat dog");
  EXPECT_EQ(FormatCompiledQuery(R"(body:"red fox")"), "body:red body:fox +body:[red fox]");
  EXPECT_EQ(FormatCompiledQuery(R"(+title:cat -body:dog -title:"red fox")"),
            "title:cat +title:[cat] -body:[dog] -title:[red fox]");
}

TEST(QueryParserTest, TreatsIncompleteOperatorsAsText) {
  EXPECT_EQ(FormatCompiledQuery("rm --force ->next ++x - fox +"), "rm forc next x fox");
  EXPECT_EQ(FormatCompiledQuery(R"("lantern wick)"), "lantern wick");
  EXPECT_EQ(FormatCompiledQuery(R"(5" nail 3" screw)"), "5 nail 3 screw");
  EXPECT_EQ(FormatCompiledQuery("warning:heat title: cat body:"), "warn heat titl cat bodi");
  EXPECT_EQ(FormatCompiledQuery(R"(?! "" +? -"")"), "");
}

TEST(QueryParserTest, PlainSyntaxHasNoOperators) {
  EXPECT_EQ(FormatCompiledQuery(R"(+cat -dog "the fox" title:owl)", QuerySyntax::kPlain),
            "cat dog fox titl owl");
}

TEST(QueryParserTest, DropsOptionalStopWordsUnlessQueryHasNoOtherWords) {
  EXPECT_EQ(FormatCompiledQuery("the cat title:of owned"), "cat own");
  EXPECT_EQ(FormatCompiledQuery("this is it"), "this is it");
  EXPECT_EQ(FormatCompiledQuery("the -cat"), "the -[cat]");
  EXPECT_EQ(FormatCompiledQuery("+the of"), "the +[the]");
  EXPECT_EQ(FormatCompiledQuery(R"("out of town" by)"), "out of town +[out of town]");
}

TEST(QueryParserTest, ChoosesTheTermsOfTheTitleBonus) {
  EXPECT_EQ(FormatTitleTerms(R"(cat "the cats" title:dog body:fox -owl)"), "cat dog");
  EXPECT_EQ(FormatTitleTerms("to be or not to be"), "to be or not (stop)");
  EXPECT_EQ(FormatTitleTerms(R"("the who")"), "the who (stop)");
  EXPECT_EQ(FormatTitleTerms("+the body:fox"), "");
}

TEST(QueryParserTest, ExactTitleHasEveryNonExcludedWord) {
  const CompiledQuery query = CompileText(R"(the cat -dog "in the" hats)");
  EXPECT_EQ(JoinTerms(query, query.exact_title), "the cat in the hat");
}

TEST(QueryParserTest, RejectsOnlyQueriesThatExceedALimit) {
  std::string words;
  for (size_t i = 0; i < kMaxQueryTerms; ++i) absl::StrAppend(&words, "w", i % 700, " ");
  const CompiledQuery longest = CompileText(words);
  EXPECT_EQ(longest.scored.size(), kMaxQueryTerms);
  EXPECT_EQ(longest.terms.size(), 700);
  EXPECT_EQ(CompileText(Repeat("x", kMaxQueryBytes)).scored.size(), 1);

  const auto get_status = [](const std::string& text) {
    CompiledQuery query;
    return ParseQuery(text, QuerySyntax::kOperators, Schema::Standard(), query);
  };
  EXPECT_THAT(get_status(words + "-more"),
              FailsWith(absl::StatusCode::kInvalidArgument, "1025 words"));
  EXPECT_THAT(get_status(Repeat("x", kMaxQueryBytes + 1)),
              FailsWith(absl::StatusCode::kInvalidArgument, "16385 bytes"));
}

TEST(QueryParserTest, RandomTextGivesAConsistentQuery) {
  const std::vector<std::string> pieces = {
      "+", "-", "\"", "“", " ", " ", "title:", ":", "the", "cat", "猫", "\xE2", "\xFF"};
  for (uint32_t seed = 1; seed <= 5000; ++seed) {
    std::mt19937 random(seed);
    std::string text;
    for (size_t n = random() % 16; n > 0; --n) text += pieces[random() % pieces.size()];
    SCOPED_TRACE(text);
    const CompiledQuery query = CompileText(text);

    ASSERT_EQ(std::set(query.terms.begin(), query.terms.end()).size(), query.terms.size());
    ASSERT_EQ(query.scored.empty(), query.exact_title.empty());
    for (const auto& [terms, field] : query.required) {
      ASSERT_FALSE(terms.empty());
      for (const int term : terms) {
        ASSERT_THAT(query.scored, testing::Contains(CompiledQuery::Clause{term, field}));
      }
    }
  }
}

}  // namespace
}  // namespace fieldstone
