#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "common/base/deadline.h"
#include "common/base/mutex.h"

namespace grpc {
class Channel;
}

namespace fieldstone::broker {

// One address of a shard server, and the gRPC channel to it. If the address is a DNS name, the
// channel is replaced when the name must be resolved again. Thread-safe.
class ShardEndpoint {
 public:
  struct Connection {
    explicit Connection(const std::string& address);

    const std::shared_ptr<grpc::Channel> channel;
    // Whether GetConnection() now returns another connection, to which streams should move.
    std::atomic<bool> replaced = false;
  };

  // `address` is HOST:PORT. Does not connect.
  explicit ShardEndpoint(std::string address);

  // Returns the connection for the next call.
  std::shared_ptr<Connection> GetConnection() ABSL_LOCKS_EXCLUDED(mutex_);

  // Resolves the name again although the connection works, because it reaches the wrong server.
  void RequestReresolution() ABSL_LOCKS_EXCLUDED(mutex_);

  // Marks the address as no longer in use, so that streams to it do not reconnect.
  void Retire() { retired_ = true; }
  bool retired() const { return retired_; }

 private:
  // Opens a second connection to the name, and switches to it on a later call, once it is ready.
  void Reresolve() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::string address_;
  const bool is_dns_name_;
  std::atomic<bool> retired_ = false;

  Mutex mutex_;
  std::shared_ptr<Connection> connection_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<Connection> next_connection_ ABSL_GUARDED_BY(mutex_);
  bool reresolution_requested_ ABSL_GUARDED_BY(mutex_) = false;
  Deadline next_reresolution_time_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fieldstone::broker
