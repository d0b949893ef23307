#pragma once

#include <chrono>
#include <functional>
#include <thread>

namespace fieldstone {

// Polls `condition`, and returns whether it became true within `timeout`. The default allows for a
// loaded machine.
inline bool WaitUntil(const std::function<bool()>& condition,
                      std::chrono::seconds timeout = std::chrono::seconds(30)) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

}  // namespace fieldstone
