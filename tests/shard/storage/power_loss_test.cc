#include <atomic>
#include <filesystem>
#include <random>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/mutex.h"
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

class PowerLossTest : public testing::TestWithParam<uint32_t> {};

TEST_P(PowerLossTest, KeepsAcknowledgedWritesAtAnyCrashPoint) {
  constexpr size_t kCrashCount = 25;
  const TempDirectory directory;
  const fs::path running = directory.path() / "running";
  const auto get_crash_directory = [&](size_t crash_image) {
    return directory.path() / std::to_string(crash_image);
  };
  Workload workload;
  Mutex mutex;
  std::mt19937 random(GetParam());
  std::vector<ExpectedState> expected_states;
  std::atomic<size_t> crashes_left = 0;

  const FaultInjectionEnv disk([&](FaultInjectionEnv::FileOperation operation,
                                   const fs::path& /*path*/) {
    const MutexLock lock(mutex);
    // Appends are frequent and similar, so sample fewer of them.
    if (crashes_left == 0 ||
        random() % (operation == FaultInjectionEnv::FileOperation::kAppend ? 200 : 30) != 0)
      return 0;
    const fs::path copy = get_crash_directory(expected_states.size());
    std::mt19937* random_tail = random() % 3 == 0 ? nullptr : &random;
    expected_states.push_back(
        workload.CaptureExpectedState([&] { disk.CopySyncedData(running, copy, random_tail); }));
    --crashes_left;
    return 0;
  });
  {
    LocalStore store(running, disk.env());
    crashes_left = kCrashCount;
    workload.Start(store, GetParam());
    EXPECT_TRUE(WaitUntil([&] { return crashes_left == 0; }));
    ASSERT_OK(workload.Stop());
  }

  ASSERT_GT(expected_states.back().documents(), 0);
  for (size_t crash_image = 0; crash_image < expected_states.size() && !HasFailure();
       ++crash_image) {
    SCOPED_TRACE(absl::StrCat("crash image ", crash_image));
    LocalStore restarted(get_crash_directory(crash_image));
    expected_states[crash_image].VerifyAndAccept(restarted, crash_image);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, PowerLossTest, testing::Range(1U, 5U));

}  // namespace
}  // namespace fieldstone::faults
