#include "shard/replication/log_end_prober.h"

#include "common/base/status_macros.h"
#include "shard/replication/producer.h"

namespace fieldstone::replication {

LogEndProber::LogEndProber(const Topics& topics) : topics_(topics) {}

LogEndProber::~LogEndProber() = default;

absl::StatusOr<int64_t> LogEndProber::FindEnd(const std::stop_token& stop) {
  const Deadline request_time = Clock::now();
  const auto has_result = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return last_start_time_ > request_time || (last_end_time_ > request_time && !last_result_.ok());
  };
  MutexLock lock(mutex_);
  probe_finished_.Wait(
      mutex_, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !probing_ || has_result(); });
  if (has_result()) return last_result_;
  probing_ = true;
  lock.Unlock();

  const Deadline start_time = Clock::now();
  const absl::StatusOr<int64_t> result = SendProbe(stop);
  if (result.ok()) {
    end_.Advance(*result);
  } else {
    producer_.reset();
    if (!stop.stop_requested()) end_.SetError(result.status());
  }

  lock.Lock();
  probing_ = false;
  last_start_time_ = start_time;
  last_end_time_ = Clock::now();
  probe_finished_.NotifyAll();
  return last_result_ = result;
}

absl::StatusOr<int64_t> LogEndProber::SendProbe(const std::stop_token& stop) {
  constexpr std::chrono::seconds kTimeout{4};
  if (producer_ == nullptr) {
    ASSIGN_OR_RETURN(producer_, Producer::Open(topics_.kafka));
  }
  RETURN_IF_ERROR(producer_->Add(topics_.log, {.key = Record::EncodeKey(Record::Kind::kProbe)}));
  ASSIGN_OR_RETURN(const int64_t offset,
                   producer_->Commit(producer_->MakeTimeoutCheck(kTimeout, stop)));
  return offset + 1;
}

}  // namespace fieldstone::replication
