#include "common/query/highlighter.h"

#include <algorithm>
#include <cstdint>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_join.h"
#include "common/text/code_points.h"
#include "fieldstone/v1/collection.pb.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/common/query/parse_query.h"
#include "tests/common/text/random_text.h"
#include "tests/support/repeat.h"
#include "tests/support/status_matchers.h"

namespace fieldstone {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr int kTitleField = 0;
constexpr int kBodyField = 3;

struct HighlightQuery {
  // Each term has twice the weight of the previous one, up to the eighth.
  std::vector<Snippet> GetSnippets(const std::vector<std::string_view>& values) const {
    CompiledQuery parsed;
    EXPECT_OK(ParseQuery(query, QuerySyntax::kOperators, schema, parsed));
    std::vector<double> weights(parsed.terms.size());
    for (size_t i = 0; i < weights.size(); ++i) weights[i] = 1 << std::min<size_t>(i, 7);
    WorkMeter meter;
    return Highlighter(schema, parsed, weights, meter, variants)
        .MakeSnippets(field, values, {length, count});
  }

  std::string GetHtml(std::string_view value) const {
    return absl::StrJoin(GetSnippets({value}), "|",
                         [](std::string* out, const Snippet& s) { *out += s.ToHtml(); });
  }

  std::string query;
  size_t length = 160;
  int count = 1;
  int field = kBodyField;
  std::vector<TermVariant> variants = {};  // NOLINT(readability-redundant-member-init)
  Schema schema = Schema::Standard();
};

TEST(HighlighterTest, MarksWhatScoresAndNothingElse) {
  EXPECT_EQ(HighlightQuery{"the cafe runs -dog 1.2"}.GetHtml("The dog is running to CAFÉS v1.2."),
            "The dog is <mark>running</mark> to <mark>CAFÉS</mark> <mark>v1.2</mark>.");
  EXPECT_EQ(HighlightQuery{"the"}.GetHtml("The end"), "<mark>The</mark> end");
  EXPECT_EQ(HighlightQuery{"+the die"}.GetHtml("The dying"), "<mark>The</mark> <mark>dying</mark>");
}

TEST(HighlighterTest, MarksPhraseOnlyWhereItOccurs) {
  EXPECT_EQ(HighlightQuery{R"("out of town")"}.GetHtml("Out of luck, out  of town, in town"),
            "Out of luck, <mark>out  of town</mark>, in town");
  EXPECT_EQ(HighlightQuery{R"("red fox" fox)"}.GetHtml("red den, fox, red fox"),
            "red den, <mark>fox</mark>, <mark>red fox</mark>");
  EXPECT_THAT(HighlightQuery{R"("red fox")"}.GetSnippets({"red", "fox"})[0].highlights, IsEmpty());
}

TEST(HighlighterTest, RestrictsClauseToItsField) {
  HighlightQuery search{R"(title:owl body:"red fox" title:"fox den")"};
  EXPECT_EQ(search.GetHtml("owl red fox den"), "owl <mark>red fox</mark> den");
  search.field = kTitleField;
  EXPECT_EQ(search.GetHtml("owl red fox den"), "<mark>owl</mark> red <mark>fox den</mark>");
  EXPECT_EQ(HighlightQuery{R"("red fox" title:"old den")"}.GetHtml("red fox old den"),
            "<mark>red fox</mark> old den");
}

TEST(HighlighterTest, HighlightsTermVariants) {
  const HighlightQuery search{.query = R"(sofa "red car")",
                              .variants = {{"couch", 0}, {"auto", 2}}};
  EXPECT_EQ(search.GetHtml("Couches, autos, red autos"),
            "<mark>Couches</mark>, autos, <mark>red autos</mark>");
}

TEST(HighlighterTest, FollowsTheLanguage) {
  v1::Schema french;
  french.set_language("fr");
  const HighlightQuery search{.query = "les avions",
                              .schema = ValueOrDie(Schema::FromProto(french))};
  EXPECT_EQ(search.GetHtml("Les ailes de l’avion"), "Les ailes de <mark>l’avion</mark>");
}

TEST(HighlighterTest, JoinsCjkCharactersAndPrefersThemInOrder) {
  EXPECT_EQ((HighlightQuery{"图书馆", 8}.GetHtml("馆书图在这里很多年了。我们去图书馆看报纸吧")),
            "我们去<mark>图书馆</mark>看报");
}

TEST(HighlighterTest, CountsCodePoints) {
  const std::vector<Snippet> snippets =
      HighlightQuery{"owl", 12}.GetSnippets({"none", "Déjà vu 🦉 là. 🦉 Owl là"});
  ASSERT_THAT(snippets, SizeIs(1));
  EXPECT_EQ(snippets[0].value, 1);
  EXPECT_EQ(snippets[0].text, "🦉 Owl là");
  EXPECT_EQ(snippets[0].begin, 14);
  EXPECT_EQ(snippets[0].end, 22);
  EXPECT_THAT(snippets[0].highlights, ElementsAre(Snippet::Highlight{2, 5}));
}

TEST(HighlighterTest, EscapesTheDocument) {
  EXPECT_EQ(HighlightQuery{"o'neil mark"}.GetHtml(R"(<mark a="b">O'Neil & co)"),
            "&lt;<mark>mark</mark> a=&quot;b&quot;&gt;<mark>O&#39;Neil</mark> &amp; co");
}

TEST(HighlighterTest, PrefersDistinctRareAndCloseTerms) {
  const std::string gap = Repeat(" Some filler here.", 4) + " ";
  const HighlightQuery search{"cat owl", 24};
  EXPECT_EQ(search.GetHtml("Cat cat cat cat." + gap + "An owl flew far away."),
            "An <mark>owl</mark> flew far away.");
  EXPECT_EQ(
      search.GetHtml("Owl owl." + gap + "Cat sat by an owl." + gap + "The owl, a cat and me."),
      "The <mark>owl</mark>, a <mark>cat</mark> and me.");
}

TEST(HighlighterTest, ShowsTheOtherTermsInLaterSnippets) {
  const std::string gap = Repeat(" Some filler here.", 2) + " ";
  EXPECT_EQ((HighlightQuery{"cat owl", 10, 2}.GetHtml("An owl one" + gap + "An owl two" + gap +
                                                      "A cat too")),
            "An <mark>owl</mark> one|A <mark>cat</mark> too");
}

TEST(HighlighterTest, TruncatesAtWordBoundaries) {
  EXPECT_EQ(
      (HighlightQuery{"owl", 30}.GetHtml(Repeat("before ", 20) + "owl" + Repeat(" after", 20))),
      "before <mark>owl</mark> after after after");
  EXPECT_EQ((HighlightQuery{"ไทย", 22}.GetHtml(Repeat("ภาษา", 20) + "ไทย" + Repeat("ภาษา", 20))),
            "ภาษา<mark>ไทย</mark>ภาษาภาษาภาษา");
  EXPECT_EQ((HighlightQuery{"elephant", 4}.GetHtml("an elephant")), "<mark>elep</mark>");
}

TEST(HighlighterTest, ReturnsLeadingTextWithoutAMatch) {
  EXPECT_EQ((HighlightQuery{"owl", 12, 3}.GetHtml("Cats sleep all day")), "Cats sleep");
  EXPECT_EQ((HighlightQuery{"owl", 3}.GetHtml("Antidisestablishment")), "Ant");
  EXPECT_EQ(HighlightQuery{"owl"}.GetSnippets({"", "cat"})[0].value, 1);
  EXPECT_THAT(HighlightQuery{"owl"}.GetSnippets({}), IsEmpty());
}

TEST(HighlighterTest, ReturnsWholeValuesForLengthZero) {
  const std::string longer = " " + Repeat("far ", 100) + "owl cat ";
  const std::vector<Snippet> snippets =
      HighlightQuery{"cat owl", 0, 5}.GetSnippets({"a cat", "a dog", longer});
  ASSERT_THAT(snippets, SizeIs(2));
  EXPECT_EQ(snippets[0].text, longer);
  EXPECT_EQ(snippets[1].text, "a cat");
}

// One-letter words, so that word i is at offset 2i.
std::string MakeRandomLetters(std::mt19937& random, size_t words, std::string_view letters) {
  std::string text;
  for (size_t i = 0; i < words; ++i) text += {letters[random() % letters.size()], ' '};
  text.pop_back();
  return text;
}

TEST(HighlighterTest, MarksTheSamePhrasesAsSubstringSearch) {
  size_t highlight_count = 0;
  for (uint32_t seed = 1; seed <= 300; ++seed) {
    std::mt19937 random(seed);
    const std::string text = MakeRandomLetters(random, 200, "bbccd");
    std::string query;
    std::string expected(text.size(), '-');
    for (size_t n = 1 + random() % 5; n > 0; --n) {
      const size_t words = 2 + random() % (seed % 3 == 0 ? 70 : 4);
      const std::string phrase = text.substr(2 * (random() % 100), 2 * words - 1);
      query += '"' + phrase + "\" ";
      for (size_t offset = text.find(phrase); offset != std::string::npos;
           offset = text.find(phrase, offset + 1)) {
        expected.replace(offset, phrase.size(), phrase.size(), '#');
      }
    }
    std::string actual(text.size(), '-');
    const std::vector<Snippet> snippets = HighlightQuery{query, 0}.GetSnippets({text});
    for (const auto [begin, end] : snippets.at(0).highlights) {
      actual.replace(begin, end - begin, end - begin, '#');
      ++highlight_count;
    }
    ASSERT_EQ(actual, expected) << query << " in " << text;
  }
  EXPECT_GT(highlight_count, 2000);
}

TEST(HighlighterTest, FirstSnippetHasMaximumWeight) {
  const auto weight = [](std::string_view passage) {
    int sum = 0;
    for (int i = 0; i < 5; ++i) sum += passage.find("bcdef"[i]) != std::string::npos ? 1 << i : 0;
    return sum;
  };
  for (uint32_t seed = 1; seed <= 500; ++seed) {
    std::mt19937 random(seed);
    const std::string text = MakeRandomLetters(random, 100, "bbbccdefxxxxxxxxxxxxxxxx");
    const size_t length = 1 + random() % 30;
    int best = 0;
    for (size_t offset = 0; offset < text.size(); ++offset)
      best = std::max(best, weight(text.substr(offset, length)));
    ASSERT_EQ(weight(HighlightQuery{"b c d e f", length}.GetSnippets({text}).at(0).text), best)
        << text;
  }
}

TEST(HighlighterTest, SnippetsOfRandomTextAreWellFormed) {
  size_t highlights = 0;
  for (uint32_t seed = 1; seed <= 2000; ++seed) {
    const std::string text = MakeRandomText(seed, /*valid=*/true);
    const HighlightQuery search{R"(word 猫 图书 🚀 株 ไทย e "c 9" z)", 1 + seed % 61, 4};
    SCOPED_TRACE(testing::Message() << "seed " << seed << ": " << text);
    const std::set<size_t> boundaries = FindClusterBoundaries(text);
    const auto byte = [&](size_t code_points) { return StepForward(text, 0, code_points); };
    std::set<uint32_t> shown;
    for (const Snippet& snippet : search.GetSnippets({text})) {
      const size_t begin = byte(snippet.begin);
      ASSERT_EQ(snippet.text, text.substr(begin, byte(snippet.end) - begin));
      ASSERT_LE(snippet.end - snippet.begin, search.length);
      ASSERT_TRUE(boundaries.contains(begin) && boundaries.contains(byte(snippet.end)));
      for (uint32_t offset = snippet.begin; offset < snippet.end; ++offset)
        ASSERT_TRUE(shown.insert(offset).second);
      int64_t last_end = -1;
      for (const auto [from, to] : snippet.highlights) {
        ASSERT_TRUE(last_end < from && from < to && snippet.begin + to <= snippet.end);
        ASSERT_TRUE(boundaries.contains(byte(snippet.begin + from)));
        ASSERT_TRUE(boundaries.contains(byte(snippet.begin + to)));
        last_end = to;
        ++highlights;
      }
    }
  }
  EXPECT_GT(highlights, 3000);
}

TEST(HighlighterTest, TakesLinearTimeWhenEverythingMatches) {
  const std::string text = Repeat("b ", 500'000);
  const HighlightQuery search{'"' + Repeat("b ", 1000) + '"', 160, 3};
  EXPECT_THAT(search.GetSnippets({text}), SizeIs(3));
  EXPECT_THAT((HighlightQuery{"👩", 160, 3}.GetSnippets({Repeat("👩\u200D", 200'000)})), IsEmpty());
}

}  // namespace
}  // namespace fieldstone
