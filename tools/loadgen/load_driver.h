#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/api/client.h"
#include "common/rpc/credentials.h"
#include "tools/loadgen/latency_recorder.h"
#include "tools/loadgen/schedule.h"

namespace fieldstone::loadgen {

// Sends searches over a fixed number of connections, with at most one outstanding on each. The
// connections are reused across runs.
class LoadDriver {
 public:
  virtual ~LoadDriver() = default;

  // Returns once `schedule` is exhausted and every search has completed.
  virtual std::vector<LatencyRecorder> Run(Schedule& schedule) = 0;
};

// Each connection is a thread that calls `client`, which must outlive the driver.
std::unique_ptr<LoadDriver> MakeThreadDriver(Client& client, int connection_count,
                                             std::chrono::milliseconds timeout);

// Each connection is a TCP connection to the broker at `address`, opened before this returns. Calls
// are asynchronous, to leave the CPUs to a server on the same machine.
std::unique_ptr<LoadDriver> MakeGrpcDriver(const std::string& address,
                                           const rpc::Credentials& credentials,
                                           int connection_count,
                                           std::optional<std::chrono::milliseconds> timeout);

}  // namespace fieldstone::loadgen
