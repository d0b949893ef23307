#include "indexer/formats/unpublished.h"

#include <string>

#include "indexer/formats/page_file.h"
#include "tests/indexer/test_files.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::indexer {
namespace {

class UnpublishedTest : public FileTest {
 protected:
  std::string FindReason(const std::string& name, const std::string& bytes) {
    const InputFile input{
        Write(name, bytes), {.source = "s", .file = name}, GetFormatFromName(name)};
    return ValueOrDie(ReadPage(input, {})).GetText(kUnpublishedKey);
  }
};

TEST_F(UnpublishedTest, ReadsTheMarkersOfFrontMatter) {
  const std::pair<std::string, std::string> cases[] = {
      {"draft: true", "draft"},
      {"Draft: 'Yes'", "draft"},
      {"published: false", "draft"},
      {"unlisted: true", "noindex"},
      {"search:\n  exclude: true", "noindex"},
      {"robots: [NoIndex, follow]", "noindex"},
      {"redirect_to: /new/", "redirect"},
      {"status: draft\ndate: 2024-05-01", "draft"},
      {"publishDate: 2999-01-01T08:00:00+01:00", "draft"},
      {"expiryDate: 2020-01-01", "draft"},
      {"build:\n  render: link", "noindex"},
      {"head:\n- - meta\n  - name: robots\n    content: noindex", "noindex"},
      {"status: Draft\ntype: Standards Track", ""},
      {"publishDate: 2020-01-01\nexpiryDate: 2999-01-01", ""},
      {"head:\n- - meta\n  - name: keywords\n    content: noindex", ""},
      {"draft: false", ""},
      {"published: 2024-05-01", ""},
      {"search:\n  boost: 2", ""},
      {"redirect_from: /old/", ""},
      {"tags: [draft, noindex]", ""},
  };
  for (const auto& [yaml, expected] : cases) {
    EXPECT_EQ(FindReason("a.md", "---\n" + yaml + "\n---\nText"), expected) << yaml;
  }
  EXPECT_EQ(FindReason("a.md", "+++\ndraft = true\n+++\nText"), "draft");
  EXPECT_EQ(FindReason("_drafts/a.md", "Text"), "draft");
  EXPECT_EQ(FindReason("a.md", "Write `<meta name=robots content=noindex>`."), "");
}

TEST_F(UnpublishedTest, ReadsEveryFormOfFrontMatter) {
  for (const char* page : {"{\n  \"params\": {\n    \"a\": 1\n  },\n  \"draft\": true\n}\nText",
                           "---json\n{\"draft\": true}\n---\nText",
                           "---toml\ndraft = true\n---\nText", "---\ndraft: true\n...\nText"}) {
    EXPECT_EQ(FindReason("a.md", page), "draft") << page;
  }
  EXPECT_EQ(FindReason("a.md", "{\ndraft: true is no JSON\n}\nText"), "");
}

TEST_F(UnpublishedTest, ReadsRobotsDirectivesAndRedirects) {
  const std::string article = "<p>" + std::string(1000, 'x');
  const std::pair<std::string, std::string> cases[] = {
      {"<META NAME=Robots CONTENT='NOFOLLOW,NOINDEX'>", "noindex"},
      {"<meta name=robots content=none><meta name=robots content=follow>", "noindex"},
      {"<meta name=googlebot content='noindex nofollow'>", "noindex"},
      {"<meta http-equiv=Refresh content='0; URL=new.html'>" + article, "redirect"},
      {"<meta http-equiv=refresh content='5;url=new.html'><p>Moved", "redirect"},
      {"<noscript><meta http-equiv=refresh content='0; url=new.html'></noscript>", "redirect"},
      {"<noscript><meta http-equiv=refresh content='0; url=plain.html'></noscript>" + article, ""},
      {"<meta http-equiv=refresh content=' 0 url=new.html'>", "redirect"},
      {"<meta http-equiv=refresh content=0>", ""},
      {"<meta http-equiv=refresh content='0 ; '>", ""},
      {"<meta http-equiv=refresh content='900; url=logout'>", ""},
      {"<meta name=robots content='nofollow, noimageindex, max-image-preview: none'>", ""},
      {"<meta name=description content=noindex>", ""},
  };
  for (const auto& [html, expected] : cases) {
    EXPECT_EQ(FindReason("a.html", "<title>T</title>" + html), expected) << html.substr(0, 80);
  }
}

}  // namespace
}  // namespace fieldstone::indexer
