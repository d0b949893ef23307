#include "shard/storage/disk_worker.h"

#include <future>
#include <utility>

#include "common/base/status_macros.h"

namespace fieldstone::shard {

absl::Status DiskWorker::Submit(Task task, bool coalesce) {
  if (!monitor_.has_timeout()) return task();
  RETURN_IF_ERROR(monitor_.CheckResponsive());
  const MutexLock lock(mutex_);
  if (!coalesce || queued_job_ == nullptr) {
    queued_job_ = std::make_shared<Job>();
    thread_.Submit([this, job = queued_job_, task = std::move(task)] {
      MutexLock job_lock(mutex_);
      if (queued_job_ == job) queued_job_ = nullptr;
      job_lock.Unlock();
      absl::Status result = task();
      job_lock.Lock();
      job->result = std::move(result);
      job_lock.Unlock();
      job->finished.NotifyAll();
    });
  }
  const std::shared_ptr<Job> job = queued_job_;
  RETURN_IF_ERROR(monitor_.Wait(job->finished, mutex_, [&] { return job->result.has_value(); }));
  return job->result.value_or(absl::OkStatus());
}

void DiskWorker::Drain() {
  if (!monitor_.has_timeout()) return;
  const auto drained = std::make_shared<std::promise<void>>();
  thread_.Submit([drained] { drained->set_value(); });
  drained->get_future().wait();
}

}  // namespace fieldstone::shard
