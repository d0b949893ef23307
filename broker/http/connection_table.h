#pragma once

#include <chrono>
#include <cstddef>
#include <stop_token>
#include <thread>

#include "absl/container/flat_hash_map.h"
#include "common/base/deadline.h"
#include "common/base/mutex.h"

namespace fieldstone::http {

// Tracks how long a server has waited for the client of each connection, and disconnects slow
// clients. An idle timeout alone would not, since every byte restarts it. Thread-safe.
//
// A connection is identified by its socket, which must stay open from Add() until Remove().
class ConnectionTable {
 public:
  ConnectionTable(size_t max_connections, std::chrono::seconds timeout);

  // Starts the wait for a request. Beyond `max_connections`, disconnects the client that the server
  // has waited for longest, which is the new one only if all others are being served.
  void Add(int socket);
  void Remove(int socket);

  // Credits `byte_count` bytes of a request's body to the current wait.
  void RecordProgress(int socket, size_t byte_count);
  // Ends the wait while the server itself works.
  void StopWaiting(int socket);
  // Starts a new wait, in which the client has to read `byte_count` bytes.
  void StartWaiting(int socket, size_t byte_count);

 private:
  struct ClientWait {
    // kNoDeadline while the server works.
    Deadline start;
    Clock::duration timeout;
  };

  void SetWait(int socket, const ClientWait& wait);
  void DisconnectExpiredUntil(const std::stop_token& stop);

  const size_t max_connections_;
  const std::chrono::seconds timeout_;
  Mutex mutex_;
  ConditionVariable added_;
  // By socket, excluding disconnected ones.
  absl::flat_hash_map<int, ClientWait> waits_ ABSL_GUARDED_BY(mutex_);
  std::jthread expiry_thread_;
};

}  // namespace fieldstone::http
