#include <pthread.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <filesystem>
#include <random>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/shard/fixtures/fault_injection_env.h"
#include "tests/shard/fixtures/local_store.h"
#include "tests/shard/fixtures/workload.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_directory.h"
#include "tests/support/wait_until.h"

namespace fieldstone::faults {
namespace {

namespace fs = std::filesystem;
using shard::FaultInjectionEnv;
using FileOperation = FaultInjectionEnv::FileOperation;

// The first change to the disk that fails.
struct Fault {
  const char* name;
  FileOperation operation;
  // Part of the file's path, and of the name of the thread.
  const char* path;
  const char* thread;
  int error;
};

void PrintTo(const Fault& fault, std::ostream* stream) { *stream << fault.name; }

constexpr const char* kFlushThreadName = "rocksdb:high";
constexpr const char* kCompactionThreadName = "rocksdb:low";

constexpr std::array kFaults = {
    Fault{"WalAppendWithoutSpace", FileOperation::kAppend, ".log", "", ENOSPC},
    Fault{"WalAppend", FileOperation::kAppend, ".log", "", EIO},
    Fault{"WalSync", FileOperation::kSync, ".log", "", EIO},
    Fault{"WalCreate", FileOperation::kCreate, ".log", "", ENOSPC},
    Fault{"DirectorySync", FileOperation::kSyncDirectory, "", "", EIO},
    Fault{"FlushCreate", FileOperation::kCreate, ".sst", kFlushThreadName, EMFILE},
    Fault{"FlushAppend", FileOperation::kAppend, ".sst", kFlushThreadName, ENOSPC},
    Fault{"FlushSync", FileOperation::kSync, ".sst", kFlushThreadName, EIO},
    Fault{"CompactionAppend", FileOperation::kAppend, ".sst", kCompactionThreadName, ENOSPC},
    Fault{"CompactionSync", FileOperation::kSync, ".sst", kCompactionThreadName, EIO},
    Fault{"ManifestAppend", FileOperation::kAppend, "MANIFEST", "", EDQUOT},
    Fault{"ManifestSync", FileOperation::kSync, "MANIFEST", "", EIO},
    Fault{"SegmentCreate", FileOperation::kCreate, "staging", "", EROFS},
    Fault{"SegmentAppend", FileOperation::kAppend, "staging", "", ENOSPC},
    Fault{"SegmentSync", FileOperation::kSync, "staging", "", EIO},
    Fault{"SegmentIngest", FileOperation::kLink, ".sst", "", EIO},
    Fault{"TableDelete", FileOperation::kDelete, "rocksdb/0", "", EIO},
};

bool MatchesFault(const Fault& fault, FileOperation operation, const fs::path& path) {
  std::array<char, 16> thread{};
  pthread_getname_np(pthread_self(), thread.data(), thread.size());
  return operation == fault.operation && path.string().find(fault.path) != std::string::npos &&
         std::string_view(thread.data()).starts_with(fault.thread);
}

class FaultyDiskTest : public testing::Test {
 protected:
  // Waits until writes are accepted again, then checks the shard and its state after a simulated
  // power loss.
  void CheckRecovery(Store& store, const FaultInjectionEnv& disk, uint32_t seed) {
    ASSERT_TRUE(WaitUntil([&] { return store.AcceptsWrites() && store.Compact().ok(); }));
    workload_.expected_state().VerifyAndAccept(store, seed);
    ASSERT_TRUE(workload_.Run(store, seed, /*batches=*/10));
    const TempDirectory crash_image;
    disk.CopySyncedData(directory_.path(), crash_image.path());
    LocalStore restarted(crash_image.path());
    workload_.expected_state().VerifyAndAccept(restarted, seed);
  }

  TempDirectory directory_;
  Workload workload_;
};

class PersistentFaultTest : public FaultyDiskTest, public testing::WithParamInterface<Fault> {};

TEST_P(PersistentFaultTest, RejectsWritesServesReadsAndRecovers) {
  const Fault& fault = GetParam();
  std::atomic<bool> fault_enabled = false;
  std::atomic<bool> broken = false;
  const FaultInjectionEnv disk([&](FileOperation operation, const fs::path& path) {
    if (MatchesFault(fault, operation, path) && fault_enabled.exchange(false)) broken = true;
    return broken ? fault.error : 0;
  });
  LocalStore store(directory_.path(), disk.env());
  ASSERT_TRUE(workload_.Run(store, /*seed=*/1, /*batches=*/30));
  ASSERT_OK(store.Refresh());

  fault_enabled = true;
  workload_.Start(store, /*seed=*/2);
  EXPECT_TRUE(WaitUntil([&] { return workload_.failed(); }));
  const bool full = fault.error == ENOSPC || fault.error == EDQUOT;
  const auto is_rejected =
      FailsWith(full ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kInternal,
                std::generic_category().message(fault.error));
  EXPECT_THAT(workload_.Stop(), is_rejected);
  EXPECT_THAT(store.Write({{"rejected", "{}"}}), is_rejected);
  workload_.expected_state().CheckDocuments(store);
  EXPECT_THAT(ValueOrDie(store.Search(MakeBroadSearch())), testing::Not(testing::IsEmpty()));
  {
    const TempDirectory crash_image;
    disk.CopySyncedData(directory_.path(), crash_image.path());
    LocalStore restarted(crash_image.path());
    workload_.expected_state().CheckDocuments(restarted);
  }

  broken = false;
  CheckRecovery(store, disk, /*seed=*/3);
  EXPECT_THAT(store.Get("rejected"), FailsWith(absl::StatusCode::kNotFound, "rejected"));
}

INSTANTIATE_TEST_SUITE_P(FaultSites, PersistentFaultTest, testing::ValuesIn(kFaults),
                         testing::PrintToStringParamName());

// The second failure of a round falls in the recovery from the first.
TEST_F(FaultyDiskTest, RecoversFromRandomTransientFaults) {
  std::atomic<int> operations_until_first = -1;
  std::atomic<int> operations_until_second = -1;
  const FaultInjectionEnv disk([&](FileOperation /*operation*/, const fs::path& /*path*/) {
    const int first = --operations_until_first;
    return first == 0 || (first < 0 && --operations_until_second == 0) ? EIO : 0;
  });
  LocalStore store(directory_.path(), disk.env());
  std::mt19937 random(testing::GTEST_FLAG(random_seed));
  for (uint32_t round = 0; round < 4 && !HasFailure(); ++round) {
    SCOPED_TRACE(absl::StrCat("round ", round));
    operations_until_first = 1 + static_cast<int>(random() % 300);
    operations_until_second = 1 + static_cast<int>(random() % 50);
    while (operations_until_second > 0) {
      workload_.Run(store, random(), /*batches=*/10);
      // A writer may not start a batch until the outcome of its previous one is known.
      ASSERT_TRUE(WaitUntil([&] { return store.AcceptsWrites(); }));
      workload_.expected_state().Accept(workload_.expected_state().CheckDocuments(store));
    }
    CheckRecovery(store, disk, round);
  }
}

}  // namespace
}  // namespace fieldstone::faults
