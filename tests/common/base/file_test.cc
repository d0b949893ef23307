#include "common/base/file.h"

#include <filesystem>
#include <string>
#include <system_error>

#include "common/base/durable_file.h"
#include "common/base/locked_directory.h"
#include "gmock/gmock.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_directory.h"

namespace fieldstone {
namespace {

class FileTest : public testing::Test {
 protected:
  std::filesystem::path GetPath(const char* name) const { return directory_.path() / name; }
  std::string ReadContents(const char* name) const {
    return ValueOrDie(ValueOrDie(File::Open(GetPath(name), File::Mode::kRead)).ReadAll(1 << 20));
  }

  TempDirectory directory_;
};

TEST_F(FileTest, ReadsBackSeveralChunksUpToALimit) {
  const std::string contents(600'000, 'a');
  ASSERT_OK(ValueOrDie(File::Open(GetPath("a"), File::Mode::kCreate)).Append(contents));
  EXPECT_EQ(ReadContents("a"), contents);
  EXPECT_THAT(ValueOrDie(File::Open(GetPath("a"), File::Mode::kRead)).ReadAll(10),
              FailsWith(absl::StatusCode::kFailedPrecondition, "600000 bytes"));
}

TEST_F(FileTest, OpensOnlyRegularFiles) {
  EXPECT_THAT(File::Open(GetPath("a"), File::Mode::kRead),
              FailsWith(absl::StatusCode::kNotFound, "cannot open"));
  ASSERT_FALSE(WriteFileDurably(GetPath("a"), "x"));
  std::filesystem::create_symlink(GetPath("a"), GetPath("link"));
  EXPECT_THAT(File::Open(GetPath("link"), File::Mode::kRead),
              FailsWith(absl::StatusCode::kFailedPrecondition, "not a regular file"));
}

TEST_F(FileTest, CreatesMissingParentsButNotBelowAFile) {
  ASSERT_OK(CreateDirectories(GetPath("a/b/")));
  ASSERT_FALSE(WriteFileDurably(GetPath("a/b/c"), "x"));
  EXPECT_THAT(CreateDirectories(GetPath("a/b/c/d")),
              FailsWith(absl::StatusCode::kFailedPrecondition, "a/b/c is a file"));
}

TEST_F(FileTest, AnAtomicReplacementKeepsPermissionsAndLeavesNoTemporaryFile) {
  const ReplaceFileOptions options = {.temporary_suffix = ".tmp", .preserve_ownership = true};
  ASSERT_FALSE(ReplaceFileAtomically(GetPath("a"), "old", options));
  std::filesystem::permissions(GetPath("a"), std::filesystem::perms::owner_read);
  ASSERT_FALSE(WriteFileDurably(GetPath("a.tmp"), "left by a crash"));
  ASSERT_FALSE(ReplaceFileAtomically(GetPath("a"), "new", options));
  EXPECT_EQ(ReadContents("a"), "new");
  EXPECT_EQ(std::filesystem::status(GetPath("a")).permissions(),
            std::filesystem::perms::owner_read);

  ASSERT_OK(CreateDirectories(GetPath("b")));
  EXPECT_EQ(ReplaceFileAtomically(GetPath("b"), "x", options), std::errc::is_a_directory);
  EXPECT_THAT(ValueOrDie(ListDirectory(directory_.path())),
              testing::UnorderedElementsAre("a", "b"));
}

TEST_F(FileTest, ALockedDirectoryIsExclusiveAndCommitsStagedFiles) {
  auto locked = ValueOrDie(LockedDirectory::Lock(GetPath("data")));
  EXPECT_THAT(LockedDirectory::Lock(GetPath("data")),
              FailsWith(absl::StatusCode::kFailedPrecondition, "is locked by another"));
  ASSERT_OK(locked->ReplaceFile("marker", "old"));
  ASSERT_OK(locked->StageFile("marker", "new"));
  EXPECT_EQ(ValueOrDie(locked->ReadFile("marker")), "old");
  ASSERT_OK(locked->CommitFile("marker"));
  EXPECT_EQ(ValueOrDie(locked->ReadFile("marker")), "new");
  EXPECT_FALSE(LockedDirectory::HasStagedFile(GetPath("data"), "marker"));
  locked.reset();
  EXPECT_OK(LockedDirectory::Lock(GetPath("data")));
}

}  // namespace
}  // namespace fieldstone
