#include <algorithm>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "tests/tools/cli/command_test.h"

namespace fieldstone::cli {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Not;

// The records "r<first>" up to but not including "r<end>".
std::string MakeRecords(int first, int end) {
  std::string records;
  for (int i = first; i < end; ++i) {
    absl::StrAppend(&records, R"({"id": "r)", i, R"(", "title": "Zoo"})", "\n");
  }
  return records;
}

class SyncTest : public CommandTest {
 protected:
  ProcessResult SyncPipe(const std::string& records, Arguments arguments = {}) const {
    arguments.insert(arguments.end(), {"--sync", "--source", "feed"});
    return RunEmbedded("index", arguments, records);
  }

  int64_t CountDocuments() const { return std::ranges::count(RunEmbedded("dump").out, '\n'); }
};

TEST_F(SyncTest, DeletesOverHalfOfAPipeOnlyIfAllowed) {
  ASSERT_THAT(SyncPipe(MakeRecords(0, 20)), Succeeds());
  EXPECT_THAT(SyncPipe(MakeRecords(0, 9)),
              AllOf(Exits(1, "11 of the 20 documents"), Exits(1, "--allow-mass-delete")));
  EXPECT_EQ(CountDocuments(), 20);
  EXPECT_THAT(SyncPipe(MakeRecords(0, 10)), Prints("deleted 10"));
  EXPECT_THAT(SyncPipe(MakeRecords(0, 1), {"--allow-mass-delete"}), Prints("deleted 9"));
  EXPECT_EQ(CountDocuments(), 1);
}

TEST_F(SyncTest, CountsNeitherNewDocumentsNorThoseOfOtherPaths) {
  const std::string large = Write("large.jsonl", MakeRecords(100, 200));
  const std::string small = Write("small.jsonl", MakeRecords(0, 4));
  ASSERT_THAT(RunEmbedded("index", {"--sync", large, small}), Succeeds());
  Write("small.jsonl", MakeRecords(3, 30));
  EXPECT_THAT(RunEmbedded("index", {"--sync", large, small}),
              Exits(1, "3 of the 4 documents of " + small));
  EXPECT_EQ(CountDocuments(), 130);
}

TEST_F(SyncTest, KeepsADirectoryThatLostMostOfItsPages) {
  for (const char* name : {"site/a.md", "site/old/b.md", "site/old/c.md"}) Write(name, "Zoo");
  ASSERT_THAT(RunEmbedded("index", {GetPath("site")}), Succeeds());
  fs::remove_all(GetPath("site/old"));
  EXPECT_THAT(RunEmbedded("index", {"--sync", GetPath("site")}), Exits(1, "2 of the 3 documents"));
  EXPECT_EQ(CountDocuments(), 3);
}

TEST_F(SyncTest, KeepsADirectoryWhosePagesAreAllUnpublished) {
  const std::string site = GetPath("site");
  const std::vector<std::string> names = {"site/a.html", "site/b.html", "site/c.html"};
  const std::string noindex_page = "<meta name=robots content=noindex><p>Zoo";
  for (const std::string& name : names) Write(name, "<p>Zoo");
  ASSERT_THAT(RunEmbedded("index", {site}), Succeeds());
  Write(names[0], noindex_page);
  EXPECT_THAT(RunEmbedded("index", {site}), Prints("deleted 1"));

  for (const std::string& name : names) Write(name, noindex_page);
  EXPECT_THAT(RunEmbedded("index", {site}), Exits(1, "all 3 pages are marked as unpublished"));
  EXPECT_THAT(RunEmbedded("index", {"--sync", site}), Exits(1, "--allow-mass-delete"));
  EXPECT_EQ(CountDocuments(), 2);
  EXPECT_THAT(RunEmbedded("index", {"--sync", "--allow-mass-delete", site}), Prints("deleted 2"));
}

TEST_F(SyncTest, DryRunListsChangesAndMakesNone) {
  EXPECT_THAT(SyncPipe(MakeRecords(0, 4), {"--dry-run"}), Prints("would write 4 documents"));
  EXPECT_FALSE(fs::exists(data()));
  ASSERT_THAT(SyncPipe(MakeRecords(0, 4)), Succeeds());
  const std::string dump = RunEmbedded("dump").out;

  EXPECT_THAT(SyncPipe(MakeRecords(3, 5), {"--dry-run"}),
              AllOf(Prints("write r3\nwrite r4\ndelete r0\ndelete r1\ndelete r2\n"),
                    Prints("and delete 3"), Exits(0, "--allow-mass-delete")));
  EXPECT_THAT(RunEmbedded("index", {"--dry-run", "--collection", "other"}, MakeRecords(0, 1)),
              Succeeds());
  const ProcessResult bulk = RunEmbedded("index", {"--dry-run"}, R"({"delete": {"_id": "absent"}}
{"update": {"_id": "r0"}}
{"doc": {"title": "Changed"}}
{"delete": {"_id": "r1"}}
{"update": {"_id": "r1"}}
{"doc": {"title": "Too late"}}
)");
  EXPECT_THAT(bulk, Exits(1, ":6: the document to update does not exist"));
  EXPECT_THAT(bulk.out, testing::StartsWith("update r0\ndelete r1\nDry run"));
  EXPECT_EQ(RunEmbedded("dump").out, dump);
  EXPECT_THAT(RunFieldstone({"collection", "list", "--data", data()}),
              AllOf(Prints("default"), Not(Prints("other"))));
}

TEST_F(SyncTest, FindsDocumentsAfterWritesThatOmitTheOrigin) {
  ASSERT_THAT(SyncPipe(MakeRecords(0, 8)), Succeeds());
  ASSERT_THAT(RunEmbedded("index", {}, R"({"id": "r0", "body": "Replaced"})"), Succeeds());
  ASSERT_THAT(RunEmbedded("update", {"r1", R"({"_origin": null, "body": "Patched"})"}), Succeeds());
  ASSERT_THAT(RunEmbedded("index", {}, R"({"id": "r0", "body": "Replaced again"})"), Succeeds());
  EXPECT_THAT(RunEmbedded("update", {"r2", R"({"_origin": {"source": null}})"}),
              Exits(1, "_origin"));
  EXPECT_THAT(RunEmbedded("get", {"r0"}), AllOf(Prints("Replaced again"), Not(Prints("Zoo"))));
  // A deletion ends the association.
  ASSERT_THAT(RunEmbedded("delete", {"r3"}), Succeeds());
  ASSERT_THAT(RunEmbedded("index", {}, MakeRecords(3, 4)), Succeeds());

  EXPECT_THAT(SyncPipe(MakeRecords(4, 8)), Prints("deleted 3"));
  EXPECT_THAT(RunEmbedded("get", {"r3"}), Succeeds());
}

TEST_F(SyncTest, HidesAbsolutePathsAndStillSyncsDocumentsThatStoreThem) {
  Write("private-path/new.md", "Zoo");
  const std::string directory = fs::canonical(GetPath("private-path"));
  // As earlier releases stored it.
  constexpr char kOldPage[] = R"({"id":"$1","title":"Zoo","_origin":{"source":"$0","file":"$1"}})";
  for (const char* name : {"gone.md", "kept.md"}) {
    ASSERT_THAT(RunEmbedded("index", {}, absl::Substitute(kOldPage, directory, name)), Succeeds());
  }
  ASSERT_THAT(RunEmbedded("index", {directory}), Succeeds());

  const auto shows_no_path = AllOf(Prints("_origin"), Not(Prints("private-path")));
  EXPECT_THAT(RunEmbedded("get", {"new.md"}), shows_no_path);
  EXPECT_THAT(RunEmbedded("get", {"gone.md"}), shows_no_path);
  EXPECT_THAT(RunEmbedded("get", {"--json", "gone.md"}), shows_no_path);
  EXPECT_THAT(RunEmbedded("dump"), shows_no_path);
  EXPECT_THAT(RunEmbedded("search", {"--json", "--documents", "zoo"}), shows_no_path);
  EXPECT_THAT(RunEmbedded("search", {"--json", "--keys", "_ORIGIN", "zoo"}), shows_no_path);

  Write("private-path/kept.md", "Zoo");
  EXPECT_THAT(RunEmbedded("index", {"--sync", directory}),
              Prints("(1 replaced, 1 unchanged), deleted 1"));
}

TEST_F(SyncTest, SkipsAndDeletesTargetsOfExternalSymlinks) {
  for (const char* name : {"site/a.md", "site/b.md", "site-private/c.md"}) Write(name, "Zoo");
  fs::create_symlink("../site-private", GetPath("site/more"));
  fs::create_symlink(GetPath("site-private/c.md"), GetPath("site/linked.md"));
  fs::create_symlink("a.md", GetPath("site/alias.md"));
  EXPECT_THAT(RunEmbedded("index", {GetPath("site")}),
              AllOf(Prints("Indexed 3 documents"), Exits(0, R"("linked.md", "more")")));
  EXPECT_THAT(RunEmbedded("index", {"--follow-external-links", GetPath("site")}),
              Prints("Indexed 5 documents"));
  EXPECT_THAT(RunEmbedded("index", {"--sync", GetPath("site")}), Prints("deleted 2"));
}

}  // namespace
}  // namespace fieldstone::cli
