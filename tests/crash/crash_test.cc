#include <sys/resource.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <random>
#include <thread>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/crash/remote_store.h"
#include "tests/shard/fixtures/workload.h"
#include "tests/support/child_process.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_directory.h"
#include "tests/support/wait_until.h"

namespace fieldstone::faults {
namespace {

using cli::Arguments;
using cli::ChildProcess;
using std::chrono::microseconds;
using Clock = std::chrono::steady_clock;

constexpr size_t kShards = 2;
// Small enough for the write buffers to be flushed often.
constexpr const char* kMemory = "64M";

uint32_t GetEnvSetting(const char* name, uint32_t default_value) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets one.
  uint32_t value = 0;
  return text != nullptr && absl::SimpleAtoi(text, &value) ? value : default_value;
}

// A server that is killed and started again at one address.
class Server {
 public:
  explicit Server(Arguments arguments) : arguments_(std::move(arguments)) {
    arguments_.insert(arguments_.end(), {"--listen", address()});
    Start();
  }

  const std::string& address() const { return port_.address(); }

  void Kill() {
    const cli::ProcessResult result = process_->Stop(SIGKILL);
    EXPECT_EQ(result.status, 128 + SIGKILL) << result;
  }

  // Half of the time it is first killed again as it recovers.
  void Restart(std::mt19937& random) {
    while (random() % 2 == 0) {
      process_.emplace(arguments_);
      std::this_thread::sleep_for(start_time_ * (random() % 100) / 100);
      Kill();
    }
    Start();
  }

 private:
  void Start() {
    const Clock::time_point start_time = Clock::now();
    process_.emplace(arguments_);
    process_->WaitForAddress();
    start_time_ = Clock::now() - start_time;
  }

  cli::ReservedPort port_;
  Arguments arguments_;
  std::optional<ChildProcess> process_;
  Clock::duration start_time_{};
};

class CrashTest : public testing::Test {
 protected:
  // Each round kills some of `servers` while they are being written to through the last.
  void RunRounds(const std::vector<Server*>& servers) {
    const uint32_t seed = GetEnvSetting("FIELDSTONE_CRASH_SEED", 1);
    std::mt19937 random(seed);
    // A large batch is 4 MB, which makes a stored segment on each shard.
    Workload workload({.ids_per_writer = 160, .length = 60, .padding = 24'000});
    std::optional<RemoteStore> store(std::in_place, servers.back()->address(), kShards);
    ASSERT_TRUE(WaitUntil([&] { return store->AcceptsWrites(); }));

    const uint32_t rounds = GetEnvSetting("FIELDSTONE_CRASH_ROUNDS", 3);
    for (uint32_t round = 1; round <= rounds && !HasFailure(); ++round) {
      SCOPED_TRACE(absl::StrCat("seed ", seed, ", round ", round));
      const uint64_t target_count = workload.acknowledged() + 1 + random() % 40;
      workload.Start(*store, random());
      EXPECT_TRUE(
          WaitUntil([&] { return workload.failed() || workload.acknowledged() >= target_count; }));
      std::this_thread::sleep_for(microseconds(random() % 30'000));
      EXPECT_FALSE(workload.failed());

      // Never the broker alone: a shard might then apply a batch while it is being checked.
      std::vector<Server*> victims = servers;
      if (servers.size() > 1 && random() % 2 == 0) victims = {servers[random() % kShards]};
      for (Server* victim : victims) victim->Kill();
      const absl::Status failure = workload.Stop();
      EXPECT_TRUE(failure.ok() || absl::IsUnavailable(failure)) << failure;
      for (Server* victim : victims) victim->Restart(random);

      store.emplace(servers.back()->address(), kShards);
      ASSERT_TRUE(WaitUntil([&] { return store->Refresh().ok(); }));
      workload.expected_state().VerifyAndAccept(*store, random());
    }
    EXPECT_GT(workload.expected_state().documents(), 0);
  }

  std::string GetDataPath(const char* name) const { return directory_.path() / name; }

  TempDirectory directory_;
};

TEST_F(CrashTest, OneProcessKeepsAcknowledgedWrites) {
  Server server({"serve", "--data", GetDataPath("all"), "--shards", std::to_string(kShards),
                 "--memory", kMemory});
  RunRounds({&server});
}

TEST_F(CrashTest, AClusterKeepsAcknowledgedWrites) {
  Server first({"shard", "--data", GetDataPath("first"), "--memory", kMemory});
  Server second({"shard", "--data", GetDataPath("second"), "--memory", kMemory});
  Server broker({"broker", "--shard", first.address(), "--shard", second.address()});
  RunRounds({&first, &second, &broker});
}

// A limit on the size of a process's files stands in for a full disk.
class FullDiskTest : public testing::Test {
 protected:
  void Start(const char* max_blocks) {
    const std::string pid_file = directory_.path() / "pid";
    server_.emplace(Arguments{"-c", R"(echo $$ > "$0" && ulimit -S -f "$1" && shift && exec "$@")",
                              pid_file, max_blocks, FIELDSTONE_PROGRAM, "serve", "--data",
                              directory_.path() / "data", "--listen", "127.0.0.1:0"},
                    "", -1, "/bin/sh");
    store_.emplace(server_->WaitForAddress(), 1);
    std::ifstream(pid_file) >> pid_;
  }

  void SetFileSizeLimit(rlim_t bytes) const {
    const rlimit limit{.rlim_cur = bytes, .rlim_max = RLIM_INFINITY};
    ASSERT_EQ(prlimit(pid_, RLIMIT_FSIZE, &limit, nullptr), 0);
  }

  void CheckReadsContinueAndWritesResume() {
    EXPECT_THAT(store_->Write({{"rejected", "{}"}}),
                FailsWith(absl::StatusCode::kResourceExhausted, "File too large"));
    workload_.expected_state().CheckDocuments(*store_);
    EXPECT_THAT(ValueOrDie(store_->Search(MakeBroadSearch())), testing::Not(testing::IsEmpty()));
    SetFileSizeLimit(RLIM_INFINITY);
    ASSERT_TRUE(WaitUntil([&] { return store_->AcceptsWrites(); }));
    workload_.expected_state().VerifyAndAccept(*store_, /*seed=*/1);
    EXPECT_TRUE(workload_.Run(*store_, /*seed=*/2, /*batches=*/10));
  }

  void SetUp() override {
    Start("unlimited");
    ASSERT_TRUE(store_->AcceptsWrites());
    ASSERT_TRUE(workload_.Run(*store_, /*seed=*/1, /*batches=*/30));
    ASSERT_OK(store_->Refresh());
  }

  TempDirectory directory_;
  std::optional<ChildProcess> server_;
  pid_t pid_ = 0;
  std::optional<RemoteStore> store_;
  Workload workload_;
};

TEST_F(FullDiskTest, AServerRejectsWritesUntilThereIsSpace) {
  SetFileSizeLimit(20'000);
  EXPECT_FALSE(workload_.Run(*store_, /*seed=*/3, /*batches=*/10'000));
  CheckReadsContinueAndWritesResume();
}

TEST_F(FullDiskTest, AServerStartsWithoutSpace) {
  server_->Stop(SIGKILL);
  Start("2");
  CheckReadsContinueAndWritesResume();
}

}  // namespace
}  // namespace fieldstone::faults
