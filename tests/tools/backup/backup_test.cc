#include <atomic>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <thread>

#include "absl/strings/str_cat.h"
#include "broker/server/broker.h"
#include "broker/server/cluster_backup_client.h"
#include "common/base/status_macros.h"
#include "common/shard_api/backup_source.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "shard/backup_leases.h"
#include "shard/server/local_shard.h"
#include "tests/shard/fixtures/fault_injection_env.h"
#include "tests/shard/fixtures/test_shard.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_directory.h"
#include "tests/support/wait_until.h"
#include "tools/backup/backup_job.h"
#include "tools/backup/unpack.h"

namespace fieldstone::backup {
namespace {

namespace fs = std::filesystem;
namespace wire = shard::v1;
using absl::StatusCode;
using shard::FaultInjectionEnv;
using shard::TestShard;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

// Forwards calls to `delegate`, and lets a test modify the responses.
class InterceptingBackupClient final : public BackupClient {
 public:
  explicit InterceptingBackupClient(BackupClient& delegate) : delegate_(delegate) {}

  absl::StatusOr<v1::BeginBackupResponse> BeginBackup(
      const v1::BeginBackupRequest& request) override {
    ASSIGN_OR_RETURN(v1::BeginBackupResponse response, delegate_.BeginBackup(request));
    on_list(*response.mutable_shards(0));
    return response;
  }
  absl::Status ReadBackupFile(const v1::ReadBackupFileRequest& request,
                              const ChunkVisitor& visit) override {
    return delegate_.ReadBackupFile(request, [&](v1::ReadBackupFileResponse part) {
      on_chunk(*part.mutable_chunk());
      return visit(part);
    });
  }
  absl::StatusOr<v1::RenewBackupResponse> RenewBackup(
      const v1::RenewBackupRequest& request) override {
    return delegate_.RenewBackup(request);
  }
  absl::StatusOr<v1::EndBackupResponse> EndBackup(const v1::EndBackupRequest& request) override {
    return delegate_.EndBackup(request);
  }

  std::function<void(v1::ShardFiles&)> on_list = [](v1::ShardFiles&) {};
  std::function<void(v1::FileChunk&)> on_chunk = [](v1::FileChunk&) {};

 private:
  BackupClient& delegate_;
};

class BackupTest : public testing::Test {
 protected:
  void StartShard(std::chrono::milliseconds lease = std::chrono::minutes(5)) {
    shard::ShardOptions options = TestShard::GetManualOptions();
    options.env = disk_.env();
    options.lease_duration = lease;
    options.min_stored_segment_bytes = 0;
    shard_.emplace(temp_.path() / "shard", options);
  }

  absl::Status PutDocument(const std::string& id) {
    wire::WriteRequest request;
    *request.mutable_target() = shard_->target();
    request.add_mutations()->set_id(id);
    request.mutable_mutations(0)->set_json(absl::StrCat(R"({"id":")", id, R"(","body":"heron"})"));
    return shard_->shard().Write(request).status();
  }

  // Calls `on_first_bytes` once, when the first chunk arrives.
  absl::StatusOr<Generation> RunBackup(
      std::function<void()> on_first_bytes = nullptr,
      const std::function<void(InterceptingBackupClient&)>& configure = nullptr) {
    std::vector<std::unique_ptr<ShardClient>> shards;
    shards.push_back(shard::MakeLocalShard(shard_->shard(), "here"));
    broker::Broker broker(std::move(shards));
    broker::ClusterBackupClient backups(broker.cluster());
    InterceptingBackupClient source(backups);
    if (configure) configure(source);
    const auto on_progress = [&on_first_bytes](uint64_t, uint64_t) {
      if (on_first_bytes) std::exchange(on_first_bytes, nullptr)();
    };
    return CreateBackup(source, repository_,
                        {.on_progress = on_progress, .on_warning = [](const std::string&) {}});
  }

  // Unpacks `generation`, checks the shard's consistency, and returns its document ids.
  std::set<std::string> Restore(const Generation& generation) {
    const TempDirectory path;
    EXPECT_OK(UnpackGeneration(
        repository_, generation, [&](int) { return path.path(); }, [](uint64_t, uint64_t) {}));
    shard::Resources resources;
    const auto restored = ValueOrDie(shard::Shard::Open(path.path(), resources));
    wire::CheckRequest check;
    *check.mutable_target() = shard_->target();
    EXPECT_THAT(ValueOrDie(restored->Check(check)).report().problems(), IsEmpty());
    wire::DumpRequest dump;
    *dump.mutable_target() = shard_->target();
    std::set<std::string> ids;
    EXPECT_OK(restored->Dump(dump, [&ids](const wire::DumpResponse& page) {
      for (const v1::Document& document : page.documents()) ids.insert(document.id());
      return absl::OkStatus();
    }));
    return ids;
  }

  wire::PinFilesRequest MakePinRequest() {
    wire::PinFilesRequest request;
    request.set_shard_uid(shard_->target().shard_uid());
    request.set_catalog_revision(shard_->target().catalog_revision());
    return request;
  }

  // Returns the number of the shard's unlinked files that this process still has open.
  int CountPinnedFiles() const {
    int count = 0;
    for (const fs::directory_entry& descriptor : fs::directory_iterator("/proc/self/fd")) {
      std::error_code closed;
      const std::string file = fs::read_symlink(descriptor, closed);
      if (file.starts_with(temp_.path().string()) && file.ends_with("(deleted)")) ++count;
    }
    return count;
  }

  // Disk operations of this kind fail with ENOSPC.
  std::atomic<std::optional<FaultInjectionEnv::FileOperation>> failing_change_;
  // Runs once, when the next table file is created.
  std::atomic<const std::function<void()>*> on_next_table_ = nullptr;
  FaultInjectionEnv disk_{[this](FaultInjectionEnv::FileOperation change, const fs::path& path) {
    if (change == FaultInjectionEnv::FileOperation::kCreate && path.extension() == ".sst") {
      if (const auto* const callback = on_next_table_.exchange(nullptr)) (*callback)();
    }
    return change == failing_change_.load() ? ENOSPC : 0;
  }};
  TempDirectory temp_;
  Repository repository_ =
      ValueOrDie(Repository::Open(temp_.path() / "backups", Repository::Access::kCreate));
  std::optional<TestShard> shard_;
};

TEST_F(BackupTest, IsAPointInTimeSnapshotDespiteACompaction) {
  StartShard();
  ASSERT_OK(PutDocument("a"));
  shard_->Refresh();
  ASSERT_OK(PutDocument("b"));
  const Generation generation = ValueOrDie(RunBackup([&] {
    shard_->Write({{"a", ""}, {"c", "{}"}});
    shard_->Compact();
    EXPECT_GT(CountPinnedFiles(), 0);
  }));
  EXPECT_THAT(Restore(generation), ElementsAre("a", "b"));
  EXPECT_TRUE(WaitUntil([&] { return CountPinnedFiles() == 0; }));
}

TEST_F(BackupTest, ContainsAPrefixOfTheWritesUnderConcurrentMerges) {
  StartShard();
  std::atomic<size_t> acknowledged = 0;
  const auto id = [](size_t number) { return absl::StrCat(100000 + number); };
  std::jthread writer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      ASSERT_OK(PutDocument(id(acknowledged)));
      if (++acknowledged % 3 == 0) shard_->Refresh();
      if (acknowledged % 10 == 0) shard_->Compact();
    }
  });
  std::vector<std::pair<size_t, Generation>> backups;
  for (size_t before = 0; backups.size() < 12;) {
    ASSERT_TRUE(WaitUntil([&] { return acknowledged > before; }));
    before = acknowledged;
    backups.emplace_back(before, ValueOrDie(RunBackup()));
  }
  writer = {};
  for (const auto& [before, generation] : backups) {
    const std::set<std::string> ids = Restore(generation);
    ASSERT_GE(ids.size(), before);
    EXPECT_EQ(*ids.rbegin(), id(ids.size() - 1));
  }
}

TEST_F(BackupTest, RestartsIfTheCatalogChanges) {
  StartShard();
  ASSERT_OK(PutDocument("a"));
  const std::function<void()> rename = [&] {
    wire::StoreCatalogRequest request;
    wire::Catalog& catalog = *request.mutable_catalog() = shard_->shard().Describe().catalog();
    catalog.set_revision(catalog.revision() + 1);
    catalog.mutable_collections(0)->mutable_collection()->set_name("renamed");
    EXPECT_OK(shard_->shard().StoreCatalog(request));
    shard_->target().set_catalog_revision(catalog.revision());
  };
  on_next_table_ = &rename;  // The flush comes after the broker has read the catalog.
  const Generation generation = ValueOrDie(RunBackup());
  EXPECT_THAT(generation.collections(), ElementsAre("renamed"));
  EXPECT_THAT(Restore(generation), ElementsAre("a"));
}

TEST_F(BackupTest, WorksOnAFailedDiskAndThroughTheReopening) {
  StartShard();
  for (const auto change :
       {FaultInjectionEnv::FileOperation::kAppend, FaultInjectionEnv::FileOperation::kSync}) {
    const std::string id = absl::StrCat("only in the log ", change);
    ASSERT_OK(PutDocument(id));
    failing_change_ = change;
    ASSERT_FALSE(PutDocument("refused").ok());
    const Generation generation = ValueOrDie(RunBackup([&] {
      failing_change_ = std::nullopt;
      EXPECT_TRUE(WaitUntil([&] { return PutDocument("later " + id).ok(); }));
    }));
    const std::set<std::string> ids = Restore(generation);
    EXPECT_TRUE(ids.contains(id));
    EXPECT_FALSE(ids.contains("later " + id));
  }
}

TEST_F(BackupTest, WorksOnAShardThatOpenedOnAFullDisk) {
  StartShard();
  ASSERT_OK(PutDocument("a"));
  failing_change_ = FaultInjectionEnv::FileOperation::kAppend;
  shard_->Reopen();
  ASSERT_FALSE(PutDocument("refused").ok());
  EXPECT_THAT(Restore(ValueOrDie(RunBackup())), ElementsAre("a"));
}

TEST_F(BackupTest, TheLeaseOfAStalledClientExpires) {
  StartShard(std::chrono::seconds(1));
  ASSERT_OK(PutDocument("a"));
  const auto stall = [&] {
    shard_->Write({{"a", ""}});
    shard_->Compact();
    std::this_thread::sleep_for(std::chrono::seconds(1));
    EXPECT_TRUE(WaitUntil([&] { return CountPinnedFiles() == 0; }));
  };
  EXPECT_THAT(RunBackup(stall), FailsWith(StatusCode::kNotFound, "lease expired"));
  EXPECT_THAT(ValueOrDie(repository_.ListGenerationNumbers()), IsEmpty());
}

TEST_F(BackupTest, AShardEvictsTheLeastRecentlyUsedLease) {
  StartShard();
  BackupSource& source = shard_->shard().backup_source();
  std::vector<wire::UpdateLeaseRequest> renewals(shard::BackupLeases::kMaxLeases);
  for (wire::UpdateLeaseRequest& renewal : renewals) {
    renewal.set_lease_id(ValueOrDie(source.PinFiles(MakePinRequest())).files().lease().id());
  }
  ASSERT_OK(source.UpdateLease(renewals[0]));
  ASSERT_OK(source.PinFiles(MakePinRequest()));
  EXPECT_OK(source.UpdateLease(renewals[0]));
  EXPECT_THAT(source.UpdateLease(renewals[1]), FailsWith(StatusCode::kNotFound, "released"));
}

TEST_F(BackupTest, AShardServesOnlyListedFilesAtTheExpectedCatalogRevision) {
  StartShard();
  BackupSource& source = shard_->shard().backup_source();
  wire::ReadFileRequest read;
  read.set_lease_id(ValueOrDie(source.PinFiles(MakePinRequest())).files().lease().id());
  for (const char* name : {"../FORMAT", "CURRENT", ""}) {
    read.set_name(name);
    EXPECT_THAT(source.ReadFile(read, [](auto&) { return absl::OkStatus(); }),
                FailsWith(StatusCode::kNotFound, "has no file"));
  }
  wire::PinFilesRequest other = MakePinRequest();
  other.set_catalog_revision(other.catalog_revision() + 1);
  EXPECT_THAT(source.PinFiles(other),
              FailsWith(StatusCode::kAborted, "revision 1 of the catalog, not 2"));
  other = MakePinRequest();
  other.set_shard_uid(other.shard_uid() + 1);
  EXPECT_THAT(source.PinFiles(other), FailsWith(StatusCode::kAborted, "another shard"));
}

TEST_F(BackupTest, RejectsCorruptChunksAndInvalidFileNames) {
  StartShard();
  ASSERT_OK(PutDocument("a"));
  const auto with_chunks = [&](const std::function<void(v1::FileChunk&)>& mutate) {
    return RunBackup(nullptr, [&](InterceptingBackupClient& source) { source.on_chunk = mutate; });
  };
  const auto is_transfer_error = FailsWith(StatusCode::kDataLoss, "did not arrive as it was sent");
  EXPECT_THAT(with_chunks([](v1::FileChunk& chunk) { ++chunk.mutable_data()->front(); }),
              is_transfer_error);
  EXPECT_THAT(with_chunks([](v1::FileChunk& chunk) { chunk.mutable_data()->append("x"); }),
              is_transfer_error);
  EXPECT_THAT(with_chunks([](v1::FileChunk& chunk) { chunk.set_checksum("../FORMAT"); }),
              is_transfer_error);
  for (const char* name : {"../1.sst", "/1.sst", "1.sst/..", "CURRENT", ".sst", ""}) {
    const auto rename = [&](InterceptingBackupClient& source) {
      source.on_list = [&](v1::ShardFiles& files) { files.mutable_files(0)->set_name(name); };
    };
    EXPECT_THAT(RunBackup(nullptr, rename),
                FailsWith(StatusCode::kDataLoss, "not a RocksDB table"));
  }
  EXPECT_THAT(ValueOrDie(repository_.ListGenerationNumbers()), IsEmpty());
}

TEST_F(BackupTest, RejectsPathTraversalInAManifest) {
  StartShard();
  const Generation generation = ValueOrDie(RunBackup());
  ASSERT_OK(DecodeManifest(ValueOrDie(EncodeManifest(generation))));
  Generation mutated = generation;
  mutated.mutable_shards(0)->mutable_files(0)->set_name("../../1.sst");
  EXPECT_THAT(DecodeManifest(ValueOrDie(EncodeManifest(mutated))),
              FailsWith(StatusCode::kDataLoss, "not a RocksDB table"));
  mutated = generation;
  mutated.mutable_shards(0)->mutable_files(0)->set_checksum("../FORMAT");
  EXPECT_THAT(DecodeManifest(ValueOrDie(EncodeManifest(mutated))),
              FailsWith(StatusCode::kDataLoss, "not a checksum"));
}

TEST_F(BackupTest, AllowsOneWriterAndDoesNotPruneDuringARead) {
  StartShard();
  ASSERT_OK(RunBackup());
  const fs::path path = temp_.path() / "backups";
  EXPECT_THAT(Repository::Open(path, Repository::Access::kCreate),
              FailsWith(StatusCode::kFailedPrecondition, "in use by another"));
  {
    const Repository reader = ValueOrDie(Repository::Open(path, Repository::Access::kRead));
    ASSERT_OK(RunBackup());
    EXPECT_THAT(repository_.Prune(1), FailsWith(StatusCode::kUnavailable, "being restored"));
    EXPECT_THAT(ValueOrDie(reader.ListGenerationNumbers()), ElementsAre(1, 2));
  }
  ASSERT_OK(repository_.Prune(1));
  EXPECT_THAT(ValueOrDie(repository_.ListGenerationNumbers()), ElementsAre(2));
}

}  // namespace
}  // namespace fieldstone::backup
