#include "indexer/loader/directory_scan.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <vector>

#include "tests/indexer/test_files.h"

namespace fieldstone::indexer {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;

class DirectoryScanTest : public FileTest {
 protected:
  std::vector<std::string> ListFiles(const ScanOptions& options = {}) {
    const Scan scan = ScanPath(GetPath("site"), FileFormat::kUnknown, options);
    EXPECT_THAT(scan.errors, IsEmpty());
    std::vector<std::string> files;
    files.reserve(scan.files.size());
    for (const InputFile& file : scan.files) files.push_back(file.origin.file);
    return files;
  }
};

TEST_F(DirectoryScanTest, ListsEachFileOnceDespiteSymbolicLinks) {
  for (const char* name : {"site/v2/a.html", "site/.git/x.md", "site/logo.png", "site/b.MD",
                           "site/node_modules/y.md", "shared/c.csv.gz", "beside.md"}) {
    Write(name, "");
  }
  fs::create_symlink("v2", GetPath("site/latest"));
  fs::create_symlink("..", GetPath("site/v2/loop"));
  fs::create_symlink("..", GetPath("site/up"));
  fs::create_symlink("self", GetPath("site/self"));
  fs::create_symlink("../shared", GetPath("site/more"));
  EXPECT_THAT(ListFiles(), ElementsAre("b.MD", "v2/a.html"));
  EXPECT_THAT(ListFiles({.follow_external_links = true}),
              ElementsAre("b.MD", "more/c.csv.gz", "v2/a.html"));
}

TEST_F(DirectoryScanTest, AppliesIncludeAndExcludePatterns) {
  for (const char* name : {"site/a.md", "site/b.html", "site/old/a.md", "site/x/old/c.md"}) {
    Write(name, "");
  }
  EXPECT_THAT(ListFiles({.exclude = {"old/"}}), ElementsAre("a.md", "b.html"));
  EXPECT_THAT(ListFiles({.exclude = {"./old", "*.html"}}), ElementsAre("a.md", "x/old/c.md"));
  EXPECT_THAT(ListFiles({.include = {"**/a.md"}}), ElementsAre("a.md", "old/a.md"));
  EXPECT_THAT(ListFiles({.include = {"x/*.md", "b.*"}}), ElementsAre("b.html", "x/old/c.md"));
}

}  // namespace
}  // namespace fieldstone::indexer
