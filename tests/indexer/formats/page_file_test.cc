#include "indexer/formats/page_file.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "indexer/formats/url.h"
#include "tests/indexer/test_files.h"
#include "tests/support/repeat.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::indexer {
namespace {

using testing::HasSubstr;

class PageFileTest : public FileTest {
 protected:
  // Returns the document without its id and origin, or the error.
  std::string Read(const std::string& name, const std::string& bytes) {
    const InputFile input{
        Write(name, bytes), {.source = "s", .file = name}, GetFormatFromName(name)};
    absl::StatusOr<JsonObject> page = ReadPage(input, options_);
    if (!page.ok()) return std::string(page.status().message());
    EXPECT_EQ(page->Take("id"), ToJsonString(name));
    page->Take(kOriginKey);
    return page->ToJson();
  }

  std::string ReadField(const char* key, const std::string& name, const std::string& bytes) {
    const std::string json = Read(name, bytes);
    return JsonObject::Parse(json).value_or(JsonObject()).FindNested(key).value_or(json);
  }

  ReadOptions options_;
};

TEST_F(PageFileTest, StripsMdxModuleLinesWithAndWithoutCompression) {
  const std::string page = "import Tabs from '@theme/Tabs'\n\nOtters swim.\n";
  EXPECT_EQ(ReadField("body", "a.mdx", page), R"("Otters swim.")");
  EXPECT_EQ(ReadField("body", "a.MDX.zst", CompressZstd(page)), R"("Otters swim.")");
}

TEST_F(PageFileTest, KeepsTheContentOfHtmlAndNothingElse) {
  EXPECT_EQ(Read("a.html", R"(<!DOCTYPE html><title>Otters | Zoo</title>
      <meta name=keywords content="fur, rivers"><style>p {}</style>
      <header><h2 class=nav-title></h2><a href=/>Home</a></header><nav><h2>Menu</h2></nav>
      <div class="x sidebar">Side</div><script>if (a < b) write("</p>")</script>
      <h1>Otters<a class=headerlink href=#o>#</a></h1><ul><li><p>Listed</ul>
      <p>They <b>sw</b>im&nbsp;&amp; use <code>dive()</code>.<br>Often<pre>code</pre>
      <h2>Diet <small>today</small><a href=#d>&para;</a></h2><table><tr><td>Fish<td>Crabs</table>
      <p>Mass<math><mi>m</mi></math>is <span class=math>\(x\)</span><span hidden>not</span> low
      <footer>Legal</footer>)"),
            R"({"title":"Otters","summary":["They swim & use dive(). Often","fur","rivers"],)"
            R"("headings":["Diet today"],)"
            R"("body":"Listed\nThey swim & use dive(). Often\nFish Crabs\nMass is low",)"
            R"("tags":["fur","rivers"]})");
}

TEST_F(PageFileTest, ReadsOnlyTheMainElementOfAPageThatHasOne) {
  EXPECT_EQ(Read("a.html",
                 "<meta name=description content=About><p>Cookies?<div class=sidebar><main>"
                 "<header><h1>Name</h1></header>Text</main></div><p>More sites"),
            R"({"title":"Name","summary":"About","headings":[],"body":"Text"})");
}

TEST_F(PageFileTest, ReadsTheSameWhereverTheParsersBufferEnds) {
  const std::string part =
      "<p>é&eacute;&#x1F600; <!-- c --><script>a</b></script><a href='x'>w</a>";
  for (int shift = 0; shift < 4; ++shift) {
    const std::string lines = Repeat("\néé😀 w", 5000).substr(1);
    EXPECT_TRUE(ReadField("body", "a.html", Repeat(" ", shift) + Repeat(part, 5000)) ==
                ToJsonString(lines));
  }
}

TEST_F(PageFileTest, DecodesHtmlAsItDeclares) {
  EXPECT_EQ(ReadField("title", "a.html", "<meta charset=ISO-8859-1><title>Caf\xe9 \x80</title>"),
            "\"Café €\"");
  EXPECT_EQ(ReadField("title", "a.html",
                      "<meta http-equiv=Content-Type content='text/html; charset=Shift_JIS'>"
                      "<title>\x93\xfa\x96\x7b</title>"),
            "\"日本\"");
  EXPECT_EQ(ReadField("title", "a.html", "<meta charset=latin1><title>Café</title>"), "\"Café\"");
  EXPECT_THAT(Read("a.html", "<title>Caf\xe9</title>"), HasSubstr("--encoding"));
  options_.encoding = "koi8-r";
  EXPECT_EQ(ReadField("title", "a.md", "# \xcd\xc9\xd2"), "\"мир\"");
  EXPECT_EQ(ReadField("title", "a.html", "<meta charset=gb2312><title>\x94\x39\xfc\x36</title>"),
            "\"😀\"");
  EXPECT_EQ(ReadField("title", "a.html", "<meta charset=windows-1253><title>\xe1\xff</title>"),
            "\"α\uFFFD\"");
  options_.encoding = "windows-1253";
  EXPECT_THAT(Read("a.md", "# \xe1\xff"), HasSubstr("cannot be decoded"));
}

TEST_F(PageFileTest, ReadsMarkdownWithItsFrontMatter) {
  const std::string text =
      "\n# Otters\n\nUse `a<b` and [links](x).\n\n```\ncode\n```\n\n## Diet {#diet}\n\n"
      "| a | b |\n|---|---|\n| c | d |\n\n<div>Raw</div>\n";
  const std::string expected =
      R"({"title":"Otters","summary":["All about","fur"],"headings":["Diet"],)"
      R"("body":"Use a<b and links.\na b\nc d\nRaw","description":"All about","draft":false,)"
      R"("tags":["fur"],"year":2020})";
  EXPECT_EQ(Read("a.md",
                 "\ufeff---\r\ndescription: >\r\n  All\r\n  about\r\ndraft: False\r\n"
                 "tags: [fur]\r\nyear: 2020\r\n--- \r\n" +
                     text),
            std::string(expected).insert(expected.find(R"(","draft)"), "\\n"));
  EXPECT_EQ(
      ReadField("summary", "a.md", "+++\ndescription = 'All about'\ntags = ['fur']\n+++" + text),
      R"(["All about","fur"])");
  EXPECT_EQ(Read("b.md", "---\nTitle: 404\nid: own\n---\n"),
            R"({"title":"404","summary":"","headings":[],"body":"","original_id":"own"})");
  EXPECT_EQ(ReadField("title", "notes/plain.md", "---\nJust prose\n\n---\n"), R"("plain")");
  EXPECT_THAT(Read("a.md", "---\na: 1\ntitle: A: B\n---\n"), HasSubstr("YAML, at line 3"));
}

TEST_F(PageFileTest, ConvertsYamlScalarsAndAliasesToJson) {
  const std::pair<std::string, std::string> cases[] = {
      {R"(k: ["7", 007, 1e3, -0.50, False, 'true'])", R"(["7","007","1e3",-0.50,false,"true"])"},
      {"k: [~, null, Null, '', why?]", R"([null,null,"Null","","why?"])"},
      {"a: &x {z: 1, y: 2, z: 3}\nk: *x", R"({"y":2,"z":3})"},
      {"k: {1: a, ~: b}", R"({"1":"a","null":"b"})"},
      {"k: >\n  one\n  two\n\n  three", R"("one two\nthree\n")"},
  };
  for (const auto& [yaml, expected] : cases) {
    EXPECT_EQ(ReadField("k", "a.md", "---\n" + yaml + "\n---\n"), expected) << yaml;
  }
}

TEST_F(PageFileTest, DistinguishesProseBetweenRulesFromEmptyFrontMatter) {
  EXPECT_EQ(ReadField("body", "a.md", "---\nSome prose\nnote: more\n\n---\n"),
            R"("Some prose note: more")");
  EXPECT_EQ(ReadField("body", "a.md", "---\nnull\n\n---\n"), R"("null")");
  EXPECT_EQ(ReadField("title", "a.md", "---\n# A comment\n---\nText"), R"("a")");
}

TEST_F(PageFileTest, DropsMathematicsButNotPricesOrVariables) {
  EXPECT_EQ(ReadField("body", "a.md", "So $x^2$ and\n$$\ny = 1\n$$\nhold."), R"("So and hold.")");
  for (const std::string text : {"From $5 to $10, or $5-$9.", "In $HOME/$USER or ${A}:${B}"}) {
    EXPECT_EQ(ReadField("body", "a.md", text), ToJsonString(text));
  }
  EXPECT_EQ(ReadField("body", "a.md", "Quote with `$tag$`."), R"("Quote with $tag$.")");
}

TEST_F(PageFileTest, RejectsNestingAndExpansionPastTheLimits) {
  EXPECT_THAT(Read("a.html", Repeat("<div>", 200'000)), HasSubstr("1000 deep"));
  std::string tag = "<p";
  for (int i = 0; i < 100'000; ++i) tag += " a" + std::to_string(i);
  EXPECT_THAT(Read("a.html", tag + ">"), HasSubstr("1000 attributes"));
  EXPECT_THAT(Read("a.md", Repeat(">", 200'000) + "a"), HasSubstr("1000 deep"));
  EXPECT_THAT(Read("a.md", "[a]: " + Repeat("x", 100'000) + "\n\n" + Repeat("[a] ", 100'000)),
              HasSubstr("expand"));
  EXPECT_THAT(Read("a.md", "---\na: " + Repeat("[", 100'000) + "\n---\n"), HasSubstr("30 deep"));
  EXPECT_THAT(Read("a.md", "+++\n" + Repeat("a.", 100'000) + "a = 1\n+++\n"), HasSubstr("deep"));
  std::string alias_bomb = "---\na0: &a0 ha\n";
  for (int i = 1; i < 20; ++i) {
    const std::string name = "a" + std::to_string(i);
    absl::StrAppend(&alias_bomb, name, ": &", name, " [",
                    Repeat(absl::StrCat("*a", i - 1, ", "), 9), "]\n");
  }
  EXPECT_THAT(Read("a.md", alias_bomb + "---\n"), HasSubstr("aliases expanded"));
}

TEST_F(PageFileTest, StoresCanonicalLinkTargets) {
  options_.web = true;
  const std::string page =
      "[One](../b.md#x) [Two](/b/) [Two](../b/index.html?q) [![Pic](p.png)](c%20d.html) [Self](a) "
      "[Top](#top) [Mail](mailto:a@b) [Far](HTTP://Zoo.example/docs/b)";
  EXPECT_EQ(ReadField(kLinksKey, "sub/a.md", page), R"({"/b":["One","Two"],"/sub/c d":["Pic"]})");
  options_.base_url = "https://zoo.example/docs";
  EXPECT_EQ(ReadField(kUrlKey, "sub/a b.md", ""), R"("https://zoo.example/docs/sub/a%20b.md")");
  EXPECT_THAT(ReadField(kLinksKey, "sub/a.md", page),
              HasSubstr(R"("//zoo.example/docs/b":["Far","One","Two"])"));
  EXPECT_EQ(CanonicalizeUrl("A/README.md"), CanonicalizeUrl("/a/"));
}

}  // namespace
}  // namespace fieldstone::indexer
