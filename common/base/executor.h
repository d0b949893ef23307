#pragma once

#include <functional>

namespace fieldstone {

// Runs tasks from any thread on one thread, such as an event loop's.
class Executor {
 public:
  virtual ~Executor() = default;

  // Queues `task`. Tasks run in the order posted. Thread-safe.
  virtual void Post(std::function<void()> task) = 0;
};

}  // namespace fieldstone
