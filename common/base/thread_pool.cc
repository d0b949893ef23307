#include "common/base/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <utility>

namespace fieldstone {

ThreadPool::ThreadPool(const char* name, int max_threads)
    : name_(name), max_threads_(max_threads) {}

ThreadPool::~ThreadPool() {
  {
    const MutexLock lock(mutex_);
    stopping_ = true;
  }
  task_available_.NotifyAll();
  for (std::thread& thread : threads_) {
    if (thread.joinable()) thread.join();
  }
}

void ThreadPool::Submit(std::function<void()> task) {
  {
    const MutexLock lock(mutex_);
    tasks_.push_back(std::move(task));
    // While stopping, only a task can be submitting, and its own thread will run this one.
    if (tasks_.size() > idle_count_ && threads_.size() - free_slots_.size() < max_threads_ &&
        !stopping_) {
      if (free_slots_.empty()) {
        free_slots_.push_back(threads_.size());
        threads_.emplace_back();
      }
      const size_t slot = free_slots_.back();
      free_slots_.pop_back();
      if (threads_[slot].joinable()) threads_[slot].join();
      threads_[slot] = std::thread([this, slot] { RunWorker(slot); });
    }
  }
  task_available_.NotifyOne();
}

void ThreadPool::RunWorker(size_t slot) {
  constexpr std::chrono::seconds kIdleTimeout{1};
  pthread_setname_np(pthread_self(), name_);
  MutexLock lock(mutex_);
  while (true) {
    ++idle_count_;
    task_available_.WaitUntil(
        mutex_, Clock::now() + kIdleTimeout,
        [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return stopping_ || !tasks_.empty(); });
    --idle_count_;
    if (tasks_.empty()) break;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.Unlock();
    std::exchange(task, nullptr)();
    lock.Lock();
  }
  free_slots_.push_back(slot);
}

std::optional<int> ParseCpuQuota(std::istream& cpu_max) {
  double quota = 0;
  double period = 0;
  if (!(cpu_max >> quota >> period) || quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<double>(std::ceil(quota / period), CPU_SETSIZE));
}

int GetAvailableCores() {
  // A container has its own cgroup at the root.
  static const std::optional<int> kQuota = [] {
    std::ifstream cpu_max("/sys/fs/cgroup/cpu.max");
    return ParseCpuQuota(cpu_max);
  }();
  cpu_set_t set;
  const int cores = sched_getaffinity(0, sizeof(set), &set) == 0 ? CPU_COUNT(&set) : 1;
  return std::min(cores, kQuota.value_or(cores));
}

}  // namespace fieldstone
