// Tests write-ahead log corruption that RocksDB alone would ignore or could never recover from.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "rocksdb/db.h"
#include "shard/storage/database.h"
#include "shard/storage/repair.h"
#include "shard/storage/write_batch.h"
#include "tests/shard/fixtures/test_shard.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_directory.h"
#include "tests/support/wait_until.h"

namespace fieldstone::shard {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

std::vector<fs::path> ListWals(const fs::path& directory) {
  std::vector<fs::path> logs;
  for (const fs::directory_entry& file : fs::directory_iterator(directory / "rocksdb")) {
    if (file.path().extension() == ".log") logs.push_back(file);
  }
  std::ranges::sort(logs);
  return logs;
}

// Whether the manifest of a shard, which may be running, names a table.
bool HasCommittedTable(const fs::path& directory) {
  const std::string path = directory / "rocksdb";
  std::vector<std::string> names;
  if (!rocksdb::DB::ListColumnFamilies({}, path, &names).ok()) return false;
  std::vector<rocksdb::ColumnFamilyDescriptor> families;
  families.reserve(names.size());
  for (const std::string& name : names) families.emplace_back(name, rocksdb::ColumnFamilyOptions());
  std::vector<rocksdb::ColumnFamilyHandle*> handles;
  rocksdb::DB* opened = nullptr;
  rocksdb::DBOptions options;
  options.track_and_verify_wals_in_manifest = true;  // As the shard does, or RocksDB aborts.
  if (!rocksdb::DB::OpenForReadOnly(options, path, families, &handles, &opened).ok()) return false;
  const std::unique_ptr<rocksdb::DB> database(opened);
  for (rocksdb::ColumnFamilyHandle* handle : handles) delete handle;
  std::vector<rocksdb::LiveFileMetaData> tables;
  database->GetLiveFilesMetaData(&tables);
  return !tables.empty();
}

class WalCorruptionTest : public testing::Test {
 protected:
  static absl::Status CommitValue(Database& database, size_t value_bytes) {
    WriteBatch batch(database);
    batch.Put(kIdsFamily, "a", std::string(value_bytes, 'x'));
    batch.CountAsWrite();
    return database.Commit(batch);
  }

  // Calls `write` with 0, 1, 2, ... until a write buffer is flushed, and then copies the running
  // shard's directory to `copy`.
  void CrashAfterFirstFlush(const fs::path& copy,
                            const std::function<void(TestShard&, int batch)>& write) {
    TestShard shard(directory_.path(), TestShard::GetManualOptions(), size_t{32} << 20);
    for (int batch = 0; ListWals(directory_.path()).size() < 2 && !HasFailure(); ++batch) {
      write(shard, batch);
    }
    ASSERT_TRUE(WaitUntil([&] { return HasCommittedTable(directory_.path()); }));
    fs::copy(directory_.path(), copy, fs::copy_options::recursive);
  }

  TempDirectory directory_;
  Resources resources_{size_t{32} << 20};
};

TEST_F(WalCorruptionTest, AZeroedBlockBetweenWholeRecordsIsALoss) {
  constexpr size_t kBlockBytes = 32768;
  auto database = ValueOrDie(Database::Open(directory_.path(), resources_));
  const fs::path log = ListWals(directory_.path()).back();
  ASSERT_OK(CommitValue(*database, 1));
  const size_t first_end = fs::file_size(log);
  ASSERT_OK(CommitValue(*database, 200));
  const size_t second_end = fs::file_size(log);
  // The third record fills the first block. Its value's length takes one more byte.
  const size_t overhead = second_end - first_end - 200 + 1;
  ASSERT_OK(CommitValue(*database, kBlockBytes - second_end - overhead));
  ASSERT_EQ(fs::file_size(log), kBlockBytes);
  ASSERT_OK(CommitValue(*database, 1));
  database.reset();
  std::fstream(log, std::ios::in | std::ios::out).seekp(static_cast<int64_t>(second_end))
      << std::string(kBlockBytes - second_end, '\0');

  EXPECT_THAT(ValueOrDie(Database::Open(directory_.path(), resources_))->data_loss(),
              HasSubstr("ends at batch 2, behind its high-water mark of 4"));
}

TEST_F(WalCorruptionTest, RepairAcceptsALostWriteAgainAtItsExternalVersion) {
  const TempDirectory crashed;
  v1::WriteRequest upsert;
  v1::Mutation& heron = *upsert.add_mutations();
  heron.set_id("heron");
  heron.set_json(R"({"title": "Grey heron"})");
  heron.set_external_version(5);
  // Versioned deletes of absent ids fill the write buffer of the state family alone.
  CrashAfterFirstFlush(crashed.path(), [&](TestShard& shard, int batch) {
    *upsert.mutable_target() = shard.target();
    v1::WriteRequest request = upsert;
    if (batch > 0) request.clear_mutations();
    for (int i = 0; i < 100; ++i) {
      v1::Mutation& deletion = *request.add_mutations();
      deletion.set_id(absl::StrCat(batch, "-", i, std::string(400, 'x')));
      deletion.set_external_version(1);
    }
    ASSERT_OK(shard.shard().Write(request));
  });
  fs::remove(ListWals(crashed.path()).front());
  EXPECT_THAT(ValueOrDie(RepairWriteAheadLog(crashed.path(), resources_)), HasSubstr("has lost"));

  const auto repaired = ValueOrDie(Shard::Open(crashed.path(), resources_));
  heron.set_external_version(4);
  EXPECT_THAT(ValueOrDie(repaired->Write(upsert)).results(0).error().message(), HasSubstr("stale"));
  heron.set_external_version(5);
  const auto resent = ValueOrDie(repaired->Write(upsert)).results(0);
  EXPECT_EQ(resent.error().message(), "");
  EXPECT_FALSE(resent.existed());
}

TEST(OrphanTest, DocumentsFollowAReindexThatRecordedNoOrigin) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  shard.Write({{"heron", R"({"title": "Grey heron"})"}});
  v1::StoreCatalogRequest request;
  v1::Catalog& catalog = *request.mutable_catalog() = shard.shard().Describe().catalog();
  catalog.set_revision(catalog.revision() + 3);
  v1::CatalogEntry& successor = *catalog.mutable_collections(0);
  successor.set_id(catalog.revision() - 2);
  successor.set_version_floor(1'000'000);
  successor.mutable_collection()->set_uid("successor");
  ASSERT_OK(shard.shard().StoreCatalog(request));

  shard.target().set_catalog_revision(catalog.revision());
  shard.target().set_collection_id(successor.id());
  EXPECT_THAT(shard.SearchIds("heron"), testing::ElementsAre("heron"));
}

TEST_F(WalCorruptionTest, RepairReconcilesFamiliesFlushedPastTheCorruption) {
  const TempDirectory crashed;
  v1::Target target;
  v1::StoreCatalogRequest catalog;
  int document_count = 0;
  // The documents' write buffer fills and is flushed, while the ids stay in the first log.
  const std::string json = absl::StrCat(R"({"unindexed": ")", std::string(100'000, 'x'), "\"}");
  CrashAfterFirstFlush(crashed.path(), [&](TestShard& shard, int batch) {
    if (batch == 0) {
      target = shard.target();
      *catalog.mutable_catalog() = shard.shard().Describe().catalog();
      shard.Write({{"heron", R"({"title": "Grey heron"})"}});
    }
    shard.Write({{absl::StrCat("doc", document_count++), json}});
  });
  const TempDirectory original;
  fs::copy(crashed.path(), original.path(), fs::copy_options::recursive);
  for (const bool remove : {false, true}) {
    fs::remove_all(crashed.path());
    fs::copy(original.path(), crashed.path(), fs::copy_options::recursive);
    const fs::path log = ListWals(crashed.path()).front();
    if (remove) {
      fs::remove(log);
    } else {
      std::fstream(log, std::ios::in | std::ios::out).seekp(150'000) << "????";
    }
    EXPECT_THAT(Shard::Open(crashed.path(), resources_),
                FailsWith(absl::StatusCode::kDataLoss, "fieldstone repair"));
    EXPECT_THAT(ValueOrDie(RepairWriteAheadLog(crashed.path(), resources_)), HasSubstr("has lost"));

    const auto repaired = ValueOrDie(Shard::Open(crashed.path(), resources_));
    // As a broker would, in case the catalog was in the lost log.
    ASSERT_OK(repaired->StoreCatalog(catalog));
    v1::CheckRequest check;
    *check.mutable_target() = target;
    const auto report = ValueOrDie(repaired->Check(check)).report();
    EXPECT_THAT(report.problems(), testing::IsEmpty());
    // The flushed documents are kept. The second log has the last one.
    EXPECT_GE(report.documents(), document_count);
  }
}

}  // namespace
}  // namespace fieldstone::shard
