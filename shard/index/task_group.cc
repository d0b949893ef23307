#include "shard/index/task_group.h"

#include <utility>

#include "shard/storage/disk_monitor.h"

namespace fieldstone::shard {

void TaskGroup::Queue::RunNextTask() {
  MutexLock lock(mutex);
  if (waiting_tasks.empty()) return;
  std::function<void()> task = std::move(waiting_tasks.front());
  waiting_tasks.pop_front();
  lock.Unlock();
  std::exchange(task, nullptr)();  // What it captured is released before it counts as finished.
  lock.Lock();
  if (--unfinished_count == 0) idle.NotifyAll();
}

void TaskGroup::Submit(std::function<void()> task) {
  const MutexLock lock(queue_->mutex);
  ++queue_->unfinished_count;
  queue_->waiting_tasks.push_back(std::move(task));
  pool_.Submit(std::bind_front(&Queue::RunNextTask, queue_));
}

void TaskGroup::Wait() {
  const MutexLock lock(queue_->mutex);
  queue_->idle.Wait(queue_->mutex, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(queue_->mutex) {
    return queue_->unfinished_count == 0;
  });
}

void TaskGroup::PreventStarvation(const DiskMonitor& own_disk) {
  const MutexLock lock(queue_->mutex);
  if (queue_->waiting_tasks.empty() || !own_disk.CheckResponsive().ok()) return;
  if (DiskMonitor::CountStalledDisks() > 0) {
    fallback_pool_.Submit(std::bind_front(&Queue::RunNextTask, queue_));
  }
}

}  // namespace fieldstone::shard
