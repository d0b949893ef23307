#pragma once

#include <chrono>
#include <functional>
#include <thread>

namespace fieldstone::broker {

class ClusterFileBroker;

// Reloads a broker's cluster file four times a second, on its own thread, until it is destroyed.
// Unlike inotify, polling works for every way of replacing the file, on any file system.
class ClusterFileReloader {
 public:
  // Blocks for up to `timeout`, and returns whether an operator requested a reload, as by SIGHUP.
  // The outcome of a requested reload is logged even if nothing changed.
  using WaitForRequest = std::function<bool(std::chrono::milliseconds timeout)>;

  // `broker` must outlive this.
  ClusterFileReloader(ClusterFileBroker& broker, WaitForRequest wait_for_request);

 private:
  std::jthread thread_;
};

}  // namespace fieldstone::broker
