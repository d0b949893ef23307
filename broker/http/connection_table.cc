#include "broker/http/connection_table.h"

#include <sys/socket.h>

#include <algorithm>

namespace fieldstone::http {
namespace {

constexpr std::chrono::seconds kExpiryCheckInterval{1};

// The time that a client may take for `byte_count` bytes, at the minimum rate of 1,000 a second.
Clock::duration GetTransferTime(size_t byte_count) { return std::chrono::milliseconds(byte_count); }

// The connection's thread then finds its socket closed by the peer, and ends.
void Disconnect(int socket) { shutdown(socket, SHUT_RDWR); }

}  // namespace

ConnectionTable::ConnectionTable(size_t max_connections, std::chrono::seconds timeout)
    : max_connections_(max_connections),
      timeout_(timeout),
      expiry_thread_([this](const std::stop_token& stop) { DisconnectExpiredUntil(stop); }) {}

void ConnectionTable::Add(int socket) {
  const MutexLock lock(mutex_);
  waits_[socket] = {.start = Clock::now(), .timeout = timeout_};
  if (waits_.size() == 1) added_.NotifyOne();
  if (waits_.size() <= max_connections_) return;
  const auto oldest =
      std::ranges::min_element(waits_, {}, [](const auto& entry) { return entry.second.start; });
  Disconnect(oldest->first);
  waits_.erase(oldest);
}

void ConnectionTable::Remove(int socket) {
  const MutexLock lock(mutex_);
  waits_.erase(socket);
}

void ConnectionTable::RecordProgress(int socket, size_t byte_count) {
  const MutexLock lock(mutex_);
  if (const auto found = waits_.find(socket); found != waits_.end()) {
    Deadline& start = found->second.start;
    const Deadline now = Clock::now();
    start = std::min(now, std::min(now, start) + GetTransferTime(byte_count));
  }
}

void ConnectionTable::StopWaiting(int socket) { SetWait(socket, {.start = kNoDeadline}); }

void ConnectionTable::StartWaiting(int socket, size_t byte_count) {
  SetWait(socket, {.start = Clock::now(), .timeout = timeout_ + GetTransferTime(byte_count)});
}

void ConnectionTable::SetWait(int socket, const ClientWait& wait) {
  const MutexLock lock(mutex_);
  if (const auto found = waits_.find(socket); found != waits_.end()) found->second = wait;
}

void ConnectionTable::DisconnectExpiredUntil(const std::stop_token& stop) {
  const MutexLock lock(mutex_);
  const auto has_connections = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !waits_.empty();
  };
  while (added_.Wait(mutex_, stop, has_connections) && !stop.stop_requested()) {
    added_.WaitUntil(mutex_, stop, Clock::now() + kExpiryCheckInterval, [] { return false; });
    absl::erase_if(waits_, [now = Clock::now()](const auto& entry) {
      const auto& [socket, wait] = entry;
      const bool expired = wait.start < now - wait.timeout;
      if (expired) Disconnect(socket);
      return expired;
    });
  }
}

}  // namespace fieldstone::http
