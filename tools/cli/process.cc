#include "tools/cli/process.h"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdlib>

#include "absl/time/time.h"
#include "common/rpc/runtime.h"
#include "common/telemetry/log.h"

// jemalloc reads this as it starts. Freed memory goes back to the system within a second, even if
// nothing more is allocated.
extern "C" const char* const malloc_conf =  // NOLINT(readability-identifier-naming)
    "background_thread:true,dirty_decay_ms:1000,muzzy_decay_ms:0";

namespace fieldstone::cli {
namespace {

timespec drain_delay{};

sigset_t MakeStopSignalSet() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
}

}  // namespace

void PrepareProcess() {
  spdlog::set_default_logger(spdlog::stderr_color_mt("fieldstone"));
  telemetry::SetLogFormat(telemetry::LogFormat::kText);
  spdlog::set_level(spdlog::level::warn);  // Servers override this with --log-level.

  // gRPC verbosely logs errors that it also returns. A value that the user has set is kept.
  setenv("GRPC_VERBOSITY", "NONE", /*replace=*/0);  // NOLINT(concurrency-mt-unsafe)
  rpc::PrepareRuntime();

  // A closed pipe or a file size limit should fail write(2), not kill the process.
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));

  // The usual soft limit of 1,024 is too few for the files of several shards.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

void BlockStopSignals() {
  const sigset_t signals = MakeStopSignalSet();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

void SetDrainDelay(std::chrono::nanoseconds delay) {
  drain_delay = absl::ToTimespec(absl::FromChrono(delay));
}

const char* WaitForStopSignal(const std::function<bool()>& should_stop) {
  const sigset_t signals = MakeStopSignalSet();
  const timespec poll_interval{.tv_sec = 2};
  int signal = 0;
  while ((signal = sigtimedwait(&signals, nullptr, &poll_interval)) < 0) {
    if (should_stop()) return nullptr;
  }
  rpc::BeginLameDuck();
  sigtimedwait(&signals, nullptr, &drain_delay);
  return signal == SIGINT ? "SIGINT" : "SIGTERM";
}

}  // namespace fieldstone::cli
