#include <filesystem>
#include <set>

#include "absl/strings/str_split.h"
#include "tests/tools/cli/command_test.h"

namespace fieldstone::cli {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class FilesTest : public CommandTest {
 protected:
  void SetUp() override {
    Write("docs/index.html",
          "<title>Home</title><p>Zoo with <a href='sub/otter.html'>swimmers</a>");
    Write("docs/sub/otter.md", "---\nyear: 2020\n---\n# Otter\n\nZoo animal. [Entrance](../)");
    Write("blog/index.html", "<title>Blog</title><p>Zoo news");
  }

  // The last of `arguments` is a path relative to the test's directory.
  ProcessResult RunIndex(Arguments arguments) const {
    arguments.back() = GetPath(arguments.back());
    arguments.insert(arguments.begin(), {"--shards", "3"});
    return RunEmbedded("index", arguments);
  }

  std::vector<std::string> SearchIds(const std::string& query) const {
    return GetHitIds(RunEmbedded("search", {"--json", query}));
  }
};

TEST_F(FilesTest, ReindexesADirectoryUnderAnEquivalentPath) {
  Write("docs/logo.png", "");
  Write("docs/package.json", R"({"name": "site"})");
  EXPECT_THAT(RunIndex({"docs"}),
              AllOf(Prints("Indexed 2 documents in"), Exits(0, "package.json")));
  Write("docs/sub/otter.md", "# Stoat");
  fs::create_symlink("docs", GetPath("link"));
  EXPECT_THAT(RunIndex({"./link/"}), Prints("(1 replaced, 1 unchanged)"));
  EXPECT_THAT(RunIndex({"docs/index.html"}), Prints("(1 unchanged)"));
  EXPECT_THAT(SearchIds("otter stoat"), ElementsAre("sub/otter.md"));
}

TEST_F(FilesTest, RejectsAnIdCollisionBetweenDirectories) {
  EXPECT_THAT(RunIndex({GetPath("docs"), "blog"}), Exits(1, "--id-prefix"));
  EXPECT_THAT(RunIndex({"blog"}), Exits(1, "--id-prefix"));
  EXPECT_THAT(SearchIds("news"), IsEmpty());
  EXPECT_THAT(RunIndex({"--id-prefix", "blog/", "blog"}), Succeeds());
  EXPECT_THAT(SearchIds("home news"), UnorderedElementsAre("index.html", "blog/index.html"));
}

TEST_F(FilesTest, IdentifiesAMovedDirectoryBySource) {
  ASSERT_THAT(RunIndex({"docs"}), Succeeds());
  fs::rename(GetPath("docs"), GetPath("moved"));
  EXPECT_THAT(RunIndex({"--sync", "moved"}), Exits(1, "--source"));
  EXPECT_THAT(RunIndex({"--source", "manual", "--take-over", "moved"}), Prints("2 replaced"));
  fs::rename(GetPath("moved"), GetPath("again"));
  fs::remove(GetPath("again/index.html"));
  EXPECT_THAT(RunIndex({"--source", "manual", "--sync", "again"}), Prints("deleted 1"));
}

TEST_F(FilesTest, SyncDeletesOnlyTheDirectorysRemovedDocuments) {
  Write("docs/gone.md", "Zoo");
  Write("docs/rows.csv", "id,title\nr1,Zoo\nr2,Zoo\n");
  ASSERT_THAT(RunIndex({"--sync", "docs"}), Succeeds());
  ASSERT_THAT(RunIndex({"--id-prefix", "blog/", "blog"}), Succeeds());
  ASSERT_THAT(RunEmbedded("index", {}, R"({"id": "own", "title": "Zoo"})"), Succeeds());
  fs::remove(GetPath("docs/gone.md"));
  Write("docs/rows.csv", "id,title\nr2,Zoo\n");

  EXPECT_THAT(RunIndex({"--sync", "docs/index.html"}), Prints("unchanged) in"));
  EXPECT_THAT(RunIndex({"--sync", "--exclude", "sub", "docs"}), Prints("deleted 2"));
  EXPECT_THAT(SearchIds("zoo"),
              UnorderedElementsAre("index.html", "sub/otter.md", "r2", "blog/index.html", "own"));
}

TEST_F(FilesTest, SyncDeletesNothingAfterAnErrorOrAnEmptyScan) {
  ASSERT_THAT(RunIndex({"docs"}), Succeeds());
  fs::remove(GetPath("docs/index.html"));
  Write("docs/bad.md", "---\n[\n---\n");
  EXPECT_THAT(RunIndex({"--sync", "docs"}), AllOf(Exits(1, "bad.md"), Exits(1, "removed nothing")));
  fs::remove(GetPath("docs/bad.md"));
  fs::create_symlink("unmounted", GetPath("docs/more"));
  EXPECT_THAT(RunIndex({"--sync", "docs"}), Exits(1, "removed nothing"));
  fs::remove_all(GetPath("docs"));
  EXPECT_THAT(RunIndex({"--sync", "docs"}), Exits(1, "No such file"));
  fs::create_directory(GetPath("docs"));
  EXPECT_THAT(RunIndex({"--sync", "docs"}), Exits(1, "removed nothing"));
  EXPECT_THAT(SearchIds("zoo"), testing::SizeIs(2));
}

TEST_F(FilesTest, CollectsAndUpdatesAnchorTextAcrossTheCollection) {
  ASSERT_THAT(RunIndex({"--web", "docs"}), Succeeds());
  EXPECT_THAT(SearchIds("anchor:swimmers"), ElementsAre("sub/otter.md"));
  EXPECT_THAT(SearchIds("anchor:entrance"), ElementsAre("index.html"));
  EXPECT_THAT(SearchIds("url:sub"), ElementsAre("sub/otter.md"));
  EXPECT_THAT(RunIndex({"docs"}), Prints("(2 unchanged)"));

  Write("blog/post.md", "[Weasel](../sub/otter)");
  ASSERT_THAT(RunIndex({"--id-prefix", "blog/", "blog"}), Succeeds());
  EXPECT_THAT(SearchIds("+anchor:weasel +anchor:swimmers"), ElementsAre("sub/otter.md"));
  fs::remove(GetPath("blog/post.md"));
  ASSERT_THAT(RunIndex({"--id-prefix", "blog/", "--sync", "blog"}), Succeeds());
  EXPECT_THAT(SearchIds("weasel"), IsEmpty());
}

TEST_F(FilesTest, CreatesTheRequestedSchemaOrReportsAMismatch) {
  const Arguments arguments = {"--language", "german", "--attribute", "year:number", "docs"};
  ASSERT_THAT(RunIndex(arguments), Succeeds());
  EXPECT_THAT(RunIndex(arguments), Succeeds());
  EXPECT_THAT(RunIndex({"--language", "french", "docs"}), Exits(1, "it has german"));
  EXPECT_THAT(RunIndex({"--attribute", "year:time", "docs"}), Exits(1, "year:time"));
  EXPECT_THAT(RunIndex({"--web", "docs"}), Exits(1, "the searched field anchor"));
  EXPECT_THAT(RunIndex({"--language", "klingon", "docs"}), Exits(2, "klingon"));
}

TEST_F(FilesTest, AppliesBulkActionsInOrder) {
  Write("bulk.ndjson", R"({"index": {"_id": "a"}}
{"title": "First", "body": "Kept"}
{"update": {"_id": "a"}}
{"doc": {"title": "Second"}}
{"create": {"_id": "a"}}
{"title": "Third"}
{"index": {"_id": "b"}}
{"title": "Old"}
{"delete": {"_id": "b"}}
{"create": {"_id": "b"}}
{"title": "New"}
{"update": {"_id": "c"}}
{"doc": {"title": "Patch"}, "upsert": {"title": "Fresh"}}
{"update": {"_id": "c"}}
{"doc": {"body": "Added"}, "doc_as_upsert": true}
{"update": {"_id": "d"}}
{"doc": {"title": "Nobody"}}
)");
  EXPECT_THAT(RunIndex({"bulk.ndjson"}), AllOf(Exits(1, "bulk.ndjson:6: "), Exits(1, "ndjson:17: "),
                                               Exits(1, "refused 2 lines")));
  EXPECT_THAT(SearchIds("first third old patch nobody"), IsEmpty());
  EXPECT_THAT(SearchIds("+second +kept"), ElementsAre("a"));
  EXPECT_THAT(SearchIds("new"), ElementsAre("b"));
  EXPECT_THAT(SearchIds("+fresh +added"), ElementsAre("c"));
}

TEST_F(FilesTest, MapsColumnsAndUpdatesSomeOfThem) {
  Write("shop.csv", "SKU;Name;Text\n7;Kettle;Boils\n");
  EXPECT_THAT(RunIndex({"--update", "shop.csv"}), Exits(1, "no collection"));
  EXPECT_THAT(RunIndex({"--id", "sku", "--map", "title=name,body=txet", "shop.csv"}),
              Exits(1, "txet"));
  ASSERT_THAT(RunIndex({"--id", "sku", "--map", "title=name,body=text", "shop.csv"}), Succeeds());
  Write("change.csv", "id,Title\n7,Urn\n");
  EXPECT_THAT(RunIndex({"--update", "change.csv"}), Prints("Updated 1 document"));
  EXPECT_THAT(SearchIds("+urn +boils -kettle"), ElementsAre("7"));
}

TEST_F(FilesTest, ReportsANameThatNoDocumentHas) {
  Write("shop.csv", "id,title,In Stock,price\n1,Pan,true,\n");
  const Arguments attributes = {"--attribute", "in_stock:boolean", "--attribute", "price:number",
                                "shop.csv"};
  EXPECT_THAT(RunIndex(attributes), Exits(1, R"(no document has the --attribute "in_stock":)"));
  EXPECT_THAT(RunIndex(attributes), Exits(1, "--map in_stock=COLUMN"));
  EXPECT_THAT(
      RunIndex({"--attribute", "in_stock:boolean", "--map", "in_stock=In Stock", "shop.csv"}),
      Succeeds());
  // A document of an earlier load has both attributes.
  Write("shop.csv", "id,title\n2,Wok\n");
  EXPECT_THAT(RunIndex(attributes), Succeeds());

  EXPECT_THAT(RunIndex({"--collection", "pages", "--attribute", "yaer:number", "docs"}),
              Exits(1, "yaer"));
  EXPECT_THAT(RunIndex({"--exclude", "sbu", "--exclude", "sub", "docs"}),
              Exits(0, "patterns: \"sbu\"\n"));
  EXPECT_EQ(RunEmbedded("dump", {"--keys", "Title,titel"}).err,
            "fieldstone: no document has the key 'titel'\n");
  EXPECT_THAT(RunEmbedded("reindex", {"--attribute", "prise:number"}), Exits(0, "key 'prise'"));
}

TEST_F(FilesTest, MergesTheRepeatedIdsOfAShopExport) {
  Write("shop.csv", "Handle,Title,Size,Price\napron,Linen Apron,S,20\napron,,L,22\n");
  Arguments arguments = {"--id", "Handle", "--attribute", "price:number", "shop.csv"};
  EXPECT_THAT(RunIndex(arguments), Exits(1, "shop.csv:3: the id 'apron' is repeated"));
  EXPECT_THAT(SearchIds("linen"), ElementsAre("apron"));
  arguments.insert(arguments.begin(), {"--repeated-ids", "merge"});
  ASSERT_THAT(RunIndex(arguments), Prints("Indexed 1 document"));
  EXPECT_THAT(GetHitIds(RunEmbedded("search", {"--json", "--filter", "price = 22", "linen"})),
              ElementsAre("apron"));
}

TEST_F(FilesTest, RemovesAPageThatBecomesADraft) {
  ASSERT_THAT(RunIndex({"--web", "docs"}), Succeeds());
  Write("docs/sub/otter.md", "---\ndraft: true\n---\nZoo animal. [Entrance](../)");
  Write("docs/old.html", "<meta http-equiv=refresh content='0; url=index.html'><p>Zoo");
  EXPECT_THAT(
      RunIndex({"docs"}),
      AllOf(Prints("deleted 1"), Exits(0, "skipped 2 unpublished pages (1 draft, 1 redirect)")));
  EXPECT_THAT(SearchIds("zoo"), ElementsAre("index.html"));
  EXPECT_THAT(SearchIds("entrance"), IsEmpty());

  ASSERT_THAT(RunIndex({"--include-unpublished", "docs"}), Prints("Indexed 3 documents"));
  EXPECT_THAT(RunEmbedded("export", {"--out", GetPath("out")}),
              AllOf(Prints("Exported 1 document "), Exits(0, "skipped 2 unpublished pages")));
  EXPECT_THAT(RunEmbedded("export", {"--include-unpublished", "--out", GetPath("out")}),
              Prints("Exported 3 documents"));
}

TEST_F(FilesTest, IndexesADumpBackUnchanged) {
  Write("docs/rows.csv", "title,_id\nWith,x\n");
  Write("docs/plain.jsonl", R"({"title": "Without", "n": 1.50})");
  ASSERT_THAT(RunIndex({"--web", "docs"}), Succeeds());
  const std::string dump = RunEmbedded("dump").out;
  ASSERT_THAT(RunEmbedded("index", {"--collection", "copy", "--web"}, dump), Prints("4 documents"));
  const auto lines = [](const std::string& text) -> std::set<std::string> {
    return absl::StrSplit(text, '\n');
  };
  EXPECT_EQ(lines(RunEmbedded("dump", {"--collection", "copy"}).out), lines(dump));
}

}  // namespace
}  // namespace fieldstone::cli
