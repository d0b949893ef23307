#include "shard/storage/database.h"

#include <atomic>
#include <cerrno>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "fieldstone/storage/v1/storage.pb.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "rocksdb/cache.h"
#include "rocksdb/db.h"
#include "rocksdb/write_buffer_manager.h"
#include "shard/storage/database_maintenance.h"
#include "shard/storage/keys.h"
#include "shard/storage/repair.h"
#include "shard/storage/segment_store.h"
#include "shard/storage/write_batch.h"
#include "tests/shard/fixtures/fault_injection_env.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_directory.h"
#include "tests/support/wait_until.h"

namespace fieldstone::shard {
namespace {

namespace fs = std::filesystem;
using absl::StatusCode;
using FileOperation = FaultInjectionEnv::FileOperation;

std::string ReadFileContents(const fs::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path).rdbuf();
  return contents.str();
}

absl::Status Put(Database& database, const std::string& key, const std::string& value) {
  WriteBatch batch(database);
  batch.Put(kStateFamily, key, value);
  batch.Put(kDocumentsFamily, key, value);
  batch.CountAsWrite();
  return database.Commit(batch);
}

class DatabaseTest : public testing::Test {
 protected:
  absl::Status Open(rocksdb::Env* env = nullptr) {
    maintenance_.reset();
    database_.reset();
    resources_.block_cache()->EraseUnRefEntries();
    ASSIGN_OR_RETURN(database_, Database::Open(directory_.path(), resources_, env));
    maintenance_ = std::make_unique<DatabaseMaintenance>(*database_);
    return absl::OkStatus();
  }

  std::string Get(const std::string& key, const rocksdb::Snapshot* snapshot = nullptr) const {
    rocksdb::ReadOptions options;
    options.snapshot = snapshot;
    std::string value;
    const rocksdb::Status status = database_->reader().Get(options, kStateFamily, key, &value);
    return status.ok() ? value : status.IsNotFound() ? "none" : status.ToString();
  }

  bool WaitUntilWritesResume() const {
    return WaitUntil(
        [this] { return maintenance_->RunOnce().ok() && database_->write_error().ok(); });
  }

  std::vector<fs::path> ListFiles(const char* extension) const {
    std::vector<fs::path> paths;
    for (const fs::directory_entry& file : fs::directory_iterator(directory_.path() / "rocksdb")) {
      if (file.path().extension() == extension) paths.push_back(file);
    }
    std::ranges::sort(paths);
    return paths;
  }

  static std::unique_ptr<PageFile> AddSegment(SegmentStore& store) {
    const std::unique_ptr<PageFileWriter> writer = store.Create(SegmentStore::Compression::kFast);
    EXPECT_OK(writer->Add("a page"));
    return ValueOrDie(writer->Finish());
  }

  // Fails every change but removals, or only one kind.
  std::atomic<int> error_ = 0;
  std::atomic<std::optional<FileOperation>> only_;
  FaultInjectionEnv disk_{[this](FileOperation operation, const fs::path& /*path*/) {
    const std::optional<FileOperation> only = only_;
    return (only ? operation == *only : operation != FileOperation::kDelete) ? error_.load() : 0;
  }};
  TempDirectory directory_;
  Resources resources_;
  std::unique_ptr<Database> database_;
  // For the database of the last Open().
  std::unique_ptr<DatabaseMaintenance> maintenance_;
};

TEST_F(DatabaseTest, RejectsWritesUntilTheFormatFileIsUpgraded) {
  const fs::path format = directory_.path() / "FORMAT";
  ASSERT_OK(Open());
  ASSERT_OK(Put(*database_, "a", "1"));
  database_.reset();
  std::ofstream(format) << "fieldstone shard format 2\n";
  fs::create_directory(directory_.path() / "FORMAT.new");

  ASSERT_OK(Open());
  EXPECT_EQ(Get("a"), "1");
  EXPECT_THAT(Put(*database_, "a", "2"), FailsWith(StatusCode::kFailedPrecondition, "FORMAT.new"));
  EXPECT_EQ(ReadFileContents(format), "fieldstone shard format 2\n");
  fs::remove(directory_.path() / "FORMAT.new");
  ASSERT_TRUE(WaitUntilWritesResume());
  EXPECT_EQ(ReadFileContents(format), "fieldstone shard format 3\n");
}

TEST_F(DatabaseTest, CompactionDropsOnlyExpiredIdempotencyRecords) {
  ASSERT_OK(Open());
  storage::v1::IdempotencyRecord record;
  record.set_expires_at(std::time(nullptr) - 5);
  ASSERT_OK(Put(*database_, keys::IdempotencyRecord(1, "old"), record.SerializeAsString()));
  ASSERT_OK(Put(*database_, keys::Manifest(1), record.SerializeAsString()));
  record.set_expires_at(std::time(nullptr) + 3600);
  ASSERT_OK(Put(*database_, keys::IdempotencyRecord(1, "new"), record.SerializeAsString()));
  ASSERT_OK(maintenance_->CompactCollection(1, absl::OkStatus));
  EXPECT_EQ(Get(keys::IdempotencyRecord(1, "old")), "none");
  EXPECT_EQ(Get(keys::IdempotencyRecord(1, "new")), record.SerializeAsString());
  EXPECT_NE(Get(keys::Manifest(1)), "none");
}

TEST_F(DatabaseTest, CompactionRewritesASharedTableOnlyToMakeItSmaller) {
  ASSERT_OK(Open());
  WriteBatch both(*database_);
  both.Put(kDocumentsFamily, keys::Numbered(1, 1), "heron");
  both.Put(kDocumentsFamily, keys::Numbered(2, 1), "egret");
  ASSERT_OK(database_->Commit(both));
  ASSERT_OK(maintenance_->CompactCollection(1, absl::OkStatus));
  const std::vector<fs::path> tables = ListFiles(".sst");
  ASSERT_EQ(tables.size(), 1);
  ASSERT_OK(maintenance_->CompactCollection(2, absl::OkStatus));
  EXPECT_EQ(ListFiles(".sst"), tables);

  // A snapshot keeps the deleted value through the first compaction.
  const auto has_egret = [this] {
    return ReadFileContents(ListFiles(".sst").back()).find("egret") != std::string::npos;
  };
  const rocksdb::Snapshot* const snapshot = database_->reader().GetSnapshot();
  WriteBatch deletion(*database_);
  deletion.Delete(kDocumentsFamily, keys::Numbered(2, 1));
  ASSERT_OK(database_->Commit(deletion));
  ASSERT_OK(maintenance_->CompactCollection(2, absl::OkStatus));
  ASSERT_TRUE(has_egret());
  database_->reader().ReleaseSnapshot(snapshot);
  ASSERT_OK(maintenance_->CompactCollection(2, absl::OkStatus));
  EXPECT_FALSE(has_egret());
}

TEST_F(DatabaseTest, NoSyncSucceedsAfterAFailedOneUntilItsWritesAreDurable) {
  ASSERT_OK(Open(disk_.env()));
  ASSERT_OK(Put(*database_, "a", "1"));
  const rocksdb::Snapshot* before = database_->reader().GetSnapshot();
  only_ = FileOperation::kSync;
  error_ = EIO;
  EXPECT_THAT(Put(*database_, "a", "2"), FailsWith(StatusCode::kInternal, "Input/output error"));
  error_ = 0;
  EXPECT_THAT(database_->Sync(), FailsWith(StatusCode::kInternal, "Input/output error"));

  ASSERT_TRUE(WaitUntilWritesResume());
  ASSERT_OK(database_->Sync());
  EXPECT_EQ(Get("a", before), "1");
  database_->reader().ReleaseSnapshot(before);
  const TempDirectory crash_image;
  disk_.CopySyncedData(directory_.path(), crash_image.path());
  database_ = ValueOrDie(Database::Open(crash_image.path(), resources_));
  EXPECT_EQ(Get("a"), "2");
}

// RocksDB shows a batch to readers before the call that writes it has returned.
TEST_F(DatabaseTest, ASyncCoversWhateverAReaderHasSeen) {
  const auto visible = [this] {
    const rocksdb::Snapshot* const snapshot = database_->reader().GetSnapshot();
    const uint64_t sequence = snapshot->GetSequenceNumber();
    database_->reader().ReleaseSnapshot(snapshot);
    return sequence;
  };
  std::atomic<bool> fault_enabled = false;
  std::atomic<uint64_t> durable = 0;
  const FaultInjectionEnv disk([&](FileOperation operation, const fs::path& path) {
    if (fault_enabled && operation == FileOperation::kSync && path.extension() == ".log")
      durable = visible();
    return 0;
  });
  ASSERT_OK(Open(disk.env()));
  fault_enabled = true;
  std::atomic<int> undurable_reads = 0;
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 5000; ++i) {
          EXPECT_OK(Put(*database_, "a", "1"));
          const uint64_t seen = visible();
          EXPECT_OK(database_->Sync());
          if (durable < seen) ++undurable_reads;
        }
      });
    }
  }
  EXPECT_EQ(undurable_reads, 0);
  fault_enabled = false;
  database_.reset();
}

TEST_F(DatabaseTest, SurvivesAFailedAppendWhileASyncIsQueued) {
  // The first log's sync is slow, and the second log's append fails meanwhile.
  std::atomic<bool> fault_enabled = false;
  std::atomic<bool> syncing = false;
  std::atomic<bool> failing = false;
  std::atomic<bool> noticed = false;
  const Database* watched = nullptr;
  const FaultInjectionEnv disk([&](FileOperation operation, const fs::path& path) {
    if (!fault_enabled || path.extension() != ".log") return 0;
    if (operation == FileOperation::kSync && !syncing.exchange(true)) {
      noticed = WaitUntil([&] { return !watched->write_error().ok(); });
      std::this_thread::sleep_for(std::chrono::milliseconds(300));
    }
    return operation == FileOperation::kAppend && failing ? EIO : 0;
  });
  Resources small(size_t{32} << 20);
  const std::unique_ptr<Database> database =
      ValueOrDie(Database::Open(directory_.path(), small, disk.env()));
  const auto write = [&](size_t bytes) {
    WriteBatch batch(*database);
    batch.Put(kIdsFamily, "a", std::string(bytes, 'x'));
    return database->Write(batch);
  };
  ASSERT_OK(write(2 << 20));
  watched = database.get();
  fault_enabled = true;
  ASSERT_OK(write(1));  // Begins the second log, and a flush that syncs the first.
  ASSERT_TRUE(WaitUntil([&] { return syncing.load(); }));
  const std::jthread waiting([&] { EXPECT_FALSE(database->Sync().ok()); });
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  failing = true;
  EXPECT_THAT(write(1), FailsWith(StatusCode::kInternal, "Input/output error"));
  EXPECT_TRUE(WaitUntil([&] { return noticed.load(); }));
}

TEST_F(DatabaseTest, AsksForARestartIfTheDiskHasLostAnUnsyncedWrite) {
  ASSERT_OK(Open(disk_.env()));
  only_ = FileOperation::kSync;
  error_ = EIO;
  ASSERT_FALSE(Put(*database_, "a", "1").ok());
  fs::resize_file(ListFiles(".log").back(), 0);
  error_ = 0;
  EXPECT_TRUE(WaitUntil([this] {
    return maintenance_->RunOnce().ok() && absl::IsDataLoss(database_->write_error());
  }));
  EXPECT_FALSE(database_->Sync().ok());
  EXPECT_THAT(Put(*database_, "a", "2"), FailsWith(StatusCode::kDataLoss, "restarted"));
}

TEST_F(DatabaseTest, OpensReadOnlyOnAnUnwritableDiskAndLeavesNoNewFiles) {
  ASSERT_OK(Open(disk_.env()));
  for (const FileOperation operation :
       {FileOperation::kCreate, FileOperation::kAppend, FileOperation::kRename}) {
    const std::string value = absl::StrCat(static_cast<int>(operation));
    ASSERT_OK(Put(*database_, "a", value));
    database_.reset();
    const std::vector<fs::path> tables = ListFiles(".sst");
    only_ = operation;
    error_ = ENOSPC;
    ASSERT_OK(Open(disk_.env()));
    EXPECT_EQ(Get("a"), value);
    EXPECT_THAT(Put(*database_, "a", "x"), FailsWith(StatusCode::kResourceExhausted, "No space"));
    EXPECT_EQ(ListFiles(".sst"), tables);
    error_ = 0;
    ASSERT_TRUE(WaitUntilWritesResume());
    EXPECT_EQ(Get("a"), value);
  }
}

TEST_F(DatabaseTest, RemovesADiscardedSegmentOnceItCan) {
  ASSERT_OK(Open(disk_.env()));
  SegmentStore store(*database_);
  for (const FileOperation operation : {FileOperation::kAppend, FileOperation::kDelete}) {
    AddSegment(store)->Discard();
    only_ = operation;
    error_ = EIO;
    EXPECT_OK(store.RemoveDiscarded());
    EXPECT_FALSE(database_->write_error().ok());
    EXPECT_EQ(ListFiles(".sst").size(), 1);
    error_ = 0;
    ASSERT_TRUE(WaitUntilWritesResume());
    EXPECT_OK(store.RemoveDiscarded());
    EXPECT_THAT(ListFiles(".sst"), testing::IsEmpty());
  }
}

TEST_F(DatabaseTest, KeepsTheWriteBuffersOfManyShardsNearTheirBudget) {
  Resources small(size_t{16} << 20);
  const rocksdb::WriteBufferManager& buffers = *small.write_buffers();
  std::vector<std::unique_ptr<Database>> databases(16);
  for (size_t i = 0; i < databases.size(); ++i) {
    databases[i] =
        ValueOrDie(Database::Open(directory_.path() / std::to_string(i), small, disk_.env()));
  }
  EXPECT_LT(buffers.memory_usage(), buffers.buffer_size() / 4);
  size_t peak = 0;
  for (int i = 0; i < 400; ++i) {
    Database& database = *databases[i / 7 % databases.size()];
    WriteBatch batch(database);
    batch.Put(kDocumentsFamily, keys::Numbered(1, i), std::string(20'000, 'x'));
    ASSERT_OK(database.Write(batch));
    peak = std::max(peak, buffers.memory_usage());
  }
  EXPECT_LT(peak, 2 * buffers.buffer_size());
  EXPECT_TRUE(WaitUntil([&] {
    for (const auto& database : databases) EXPECT_OK(DatabaseMaintenance(*database).RunOnce());
    return buffers.memory_usage() <= buffers.buffer_size() / 2;
  }));
}

enum class Corruption : uint8_t { kMissing, kTruncated, kFooter, kIndex };

class CorruptionTest : public DatabaseTest, public testing::WithParamInterface<Corruption> {
 protected:
  // Leaves a segment, a table of each of two other families, and a write in the log.
  void SetUp() override {
    ASSERT_OK(Open());
    SegmentStore store(*database_);
    segment_ = AddSegment(store)->id();
    ASSERT_TRUE(store.Has(segment_));
    ASSERT_OK(Put(*database_, "a", "1"));
    ASSERT_OK(database_->Flush());
    ASSERT_OK(Put(*database_, "b", "2"));
  }

  void CorruptTable(const fs::path& table) {
    database_.reset();

    const auto overwrite = [&](uint64_t at) {
      std::fstream(table, std::ios::in | std::ios::out).seekp(static_cast<int64_t>(at)) << "????";
    };
    switch (GetParam()) {
      case Corruption::kMissing:
        fs::remove(table);
        break;
      case Corruption::kTruncated:
        fs::resize_file(table, fs::file_size(table) / 2);
        break;
      case Corruption::kFooter:
        overwrite(fs::file_size(table) - 4);
        break;
      case Corruption::kIndex:
        // Its end, which in a partitioned one is the top level.
        overwrite(ReadFileContents(table).find("rocksdb.block.based") - 16);
        break;
    }
  }

  uint64_t segment_ = 0;
};

TEST_P(CorruptionTest, InASegmentDiscardsOnlySegments) {
  CorruptTable(ListFiles(".sst").front());
  ASSERT_OK(Open());
  EXPECT_FALSE(SegmentStore(*database_).Has(segment_));
  EXPECT_EQ(Get("a"), "1");
  EXPECT_EQ(Get("b"), "2");
  EXPECT_OK(Put(*database_, "c", "3"));
}

TEST_P(CorruptionTest, InDocumentsIsReportedAndChangesNothing) {
  const fs::path table = ListFiles(".sst").back();
  const std::string intact = ReadFileContents(table);
  CorruptTable(table);
  EXPECT_THAT(Open(), FailsWith(StatusCode::kDataLoss, table.filename().string()));
  EXPECT_THAT(RepairWriteAheadLog(directory_.path(), resources_),
              FailsWith(StatusCode::kDataLoss, "only a copy or a backup"));
  std::ofstream(table) << intact;
  ASSERT_OK(Open());
  EXPECT_TRUE(SegmentStore(*database_).Has(segment_));
  EXPECT_EQ(Get("b"), "2");
}

TEST_P(CorruptionTest, InASegmentDoesNotHideWalCorruption) {
  CorruptTable(ListFiles(".sst").front());
  std::fstream(ListFiles(".log").back(), std::ios::in | std::ios::out).seekp(10) << "????";
  EXPECT_THAT(Open(), FailsWith(StatusCode::kDataLoss, "repair"));
  fs::remove(directory_.path() / "HIGH_WATER_MARK");
  EXPECT_THAT(Open(), FailsWith(StatusCode::kDataLoss, "checksum"));
}

INSTANTIATE_TEST_SUITE_P(Kinds, CorruptionTest,
                         testing::Values(Corruption::kMissing, Corruption::kTruncated,
                                         Corruption::kFooter, Corruption::kIndex));

TEST_F(DatabaseTest, RejectsWritesAfterACompactionReadsACorruptBlock) {
  ASSERT_OK(Open());
  ASSERT_OK(Put(*database_, keys::Numbered(1, 1), "1"));
  ASSERT_OK(database_->Flush());
  const fs::path table = ListFiles(".sst").back();
  std::fstream(table, std::ios::in | std::ios::out) << "????";
  ASSERT_OK(Put(*database_, keys::Numbered(1, 1), "2"));
  const auto damaged = FailsWith(StatusCode::kDataLoss, table.filename().string());
  EXPECT_THAT(maintenance_->CompactCollection(1, absl::OkStatus), damaged);
  EXPECT_THAT(database_->write_error(), damaged);
}

TEST_F(DatabaseTest, ReportsAnEarlierLogThatIsShortOrMissing) {
  Resources small(size_t{32} << 20);
  database_ = ValueOrDie(Database::Open(directory_.path(), small));
  ASSERT_OK(Put(*database_, "a", "1"));
  // Fills one family's buffer, so that a new log is begun while the others need the old one.
  for (int i = 0; ListFiles(".log").size() < 2; ++i) {
    WriteBatch batch(*database_);
    batch.Put(kIdsFamily, keys::Numbered(1, i), std::string(100'000, 'x'));
    ASSERT_OK(database_->Commit(batch));
  }
  database_.reset();
  const fs::path log = ListFiles(".log").front();
  fs::resize_file(log, 10);
  EXPECT_THAT(Open(), FailsWith(StatusCode::kDataLoss, "Size mismatch: WAL"));
  fs::remove(log);
  EXPECT_THAT(Open(), FailsWith(StatusCode::kDataLoss, "Missing WAL"));
}

}  // namespace
}  // namespace fieldstone::shard
