#include "common/rpc/runtime.h"

#include <atomic>

#include "absl/base/internal/cycleclock.h"
#include "absl/synchronization/mutex.h"

namespace fieldstone::rpc {
namespace {

std::atomic<bool> is_lame_duck = false;

}  // namespace

void PrepareRuntime() {
  // Distributions build Abseil with its debugging on, and then every lock that gRPC takes goes
  // through one global graph of lock orders.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // The first contended absl::Mutex computes this, which reads an optional sysfs file and sets
  // errno to ENOENT. gRPC 1.51 locks a mutex between connect() and its test of errno, and would
  // report a connection in progress as failed (grpc/grpc#35064).
  absl::base_internal::CycleClock::Frequency();
}

void BeginLameDuck() { is_lame_duck = true; }

bool IsLameDuck() { return is_lame_duck; }

}  // namespace fieldstone::rpc
