#include "broker/catalog/mark_propagator.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "common/shard_api/high_water_mark.h"

namespace fieldstone::broker {
namespace {

// A mark is read in one round and delivered in the next.
constexpr std::chrono::milliseconds kPropagationInterval{200};
constexpr std::chrono::seconds kExchangeTimeout{1};

}  // namespace

MarkPropagator::MarkPropagator(const ShardRegistry& shards,
                               std::function<void()> on_unchecked_shard)
    : shards_(shards), on_unchecked_shard_(std::move(on_unchecked_shard)) {}

shard::v1::MarkTable MarkPropagator::GetMarks() const {
  const MutexLock lock(mutex_);
  return marks_;
}

void MarkPropagator::Track(ShardDescriptions members, std::span<const WriteLoss> losses) {
  const MutexLock lock(mutex_);
  if (stopped_) return;
  member_count_ = static_cast<int>(members.size());
  members_.resize(std::max(members_.size(), members.size()));
  restore_id_ = FindCommonRestoreId(members);
  DropMarksOutsideRestore(restore_id_, marks_);
  for (int number = 0; number < member_count_; ++number) {
    Member& member = members_[number];
    member.responded = members[number].ok();
    if (!member.responded) continue;
    member.uid = members[number]->shard_uid();
    member.state = members[number]->marks();
    member.has_all_writes = losses[number].error.ok();
    member.missing_mark = losses[number].missing_mark;
    if (member.missing_mark) (*marks_.mutable_marks())[member.uid] = *member.missing_mark;
    if (member.has_all_writes) AdvanceMark(member.uid, member.state.history(), marks_);
  }
  ++version_;
  if (!timer_thread_.joinable())
    timer_thread_ = std::jthread(std::bind_front(&MarkPropagator::RunTimerLoop, this));
}

void MarkPropagator::RunTimerLoop(const std::stop_token& stop) {
  while (SleepFor(kPropagationInterval, stop)) {
    const MutexLock lock(mutex_);
    StartDueCalls();
  }
}

void MarkPropagator::Stop() {
  MutexLock lock(mutex_);
  if (std::exchange(stopped_, true)) return;
  lock.Unlock();
  timer_thread_ = {};
  lock.Lock();
  const auto is_busy = [](const Member& member) {
    return member.responded && member.call_in_progress;
  };
  const auto is_idle = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return std::ranges::none_of(members_, is_busy);
  };
  // The first round reads the marks, and the second delivers them.
  for (int round = 0; round < 2; ++round) {
    call_finished_.WaitUntil(mutex_, Clock::now() + kExchangeTimeout, is_idle);
    StartDueCalls();
  }
  lock.Unlock();
  call_pool_.reset();
}

void MarkPropagator::StartDueCalls() {
  const bool poll_all = poll_requested_.exchange(false);
  for (int number = 0; number < member_count_; ++number) {
    Member& member = members_[number];
    member.poll_due |= poll_all || !member.responded || member.state.table_unsaved();
    if (member.call_in_progress || (!member.poll_due && member.version == version_)) continue;
    if (stopped_ && !member.responded) continue;
    std::optional<shard::v1::ExchangeMarksRequest> request = BuildRequest(member);
    member.version = version_;
    member.poll_due = false;
    if (!request) continue;
    member.call_in_progress = true;
    call_pool_->Submit(
        [this, number, request = *std::move(request)] { ExchangeMarks(number, request); });
  }
}

std::optional<shard::v1::ExchangeMarksRequest> MarkPropagator::BuildRequest(
    const Member& recipient) const {
  shard::v1::ExchangeMarksRequest request;
  if (!recipient.responded) return request;
  request.set_shard_uid(recipient.uid);
  request.set_restore_id(restore_id_);
  if (recipient.missing_mark) *request.mutable_missing_mark() = *recipient.missing_mark;
  shard::v1::MarkTable table = recipient.state.table();
  const bool changes_table = ApplyMarkExchange(request, table);
  for (const Member& member : std::span(members_).first(member_count_)) {
    if (member.has_all_writes && AdvanceMark(member.uid, member.state.history(), table)) {
      (*request.mutable_histories())[member.uid] = member.state.history();
    }
  }
  if (recipient.poll_due || changes_table || !request.histories().empty()) return request;
  return std::nullopt;
}

void MarkPropagator::ExchangeMarks(int number, const shard::v1::ExchangeMarksRequest& request) {
  absl::StatusOr<shard::v1::ExchangeMarksResponse> response =
      shards_.client(number).Call(request, Clock::now() + kExchangeTimeout);
  MutexLock lock(mutex_);
  Member& member = members_[number];
  member.call_in_progress = false;
  call_finished_.NotifyAll();
  if (response.ok() && member.responded &&
      response->state().incarnation() == member.state.incarnation()) {
    member.state = std::move(*response->mutable_state());
    if (member.has_all_writes && AdvanceMark(member.uid, member.state.history(), marks_)) {
      ++version_;
    }
    return;
  }
  member.poll_due = true;
  if (!response.ok() || stopped_) return;
  lock.Unlock();
  on_unchecked_shard_();
}

}  // namespace fieldstone::broker
