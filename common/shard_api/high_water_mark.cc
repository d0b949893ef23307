#include "common/shard_api/high_water_mark.h"

#include <google/protobuf/util/message_differencer.h>

#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"

namespace fieldstone {
namespace {

constexpr char kLostWritesRemedy[] =
    "; stop it, and either put its latest data directory back or accept the loss with `fieldstone "
    "repair --data DIR`";

// Returns the id of the epoch that contains `position`, or zero if it precedes all of `history`.
uint64_t FindEpochAt(const shard::v1::WriteHistory& history, uint64_t position) {
  uint64_t id = 0;
  for (const shard::v1::Epoch& epoch : history.epochs()) {
    if (epoch.first_position() <= position) id = epoch.id();
  }
  return id;
}

}  // namespace

bool ContainsMark(const shard::v1::WriteHistory& history, const shard::v1::HighWaterMark& mark) {
  if (history.repaired_at() != mark.repaired_at()) {
    return history.repaired_at() > mark.repaired_at();
  }
  if (mark.position() > history.position()) return false;
  const uint64_t epoch = FindEpochAt(history, mark.position());
  return epoch == 0 || epoch == mark.epoch();
}

bool AdvanceMark(uint64_t shard_uid, const shard::v1::WriteHistory& history,
                 shard::v1::MarkTable& table) {
  const auto found = table.marks().find(shard_uid);
  const shard::v1::HighWaterMark& current_mark =
      found == table.marks().end() ? shard::v1::HighWaterMark::default_instance() : found->second;
  const bool is_newer = history.repaired_at() > current_mark.repaired_at() ||
                        history.durable_position() > current_mark.position();
  if (!is_newer || !ContainsMark(history, current_mark)) return false;
  shard::v1::HighWaterMark& mark = (*table.mutable_marks())[shard_uid];
  mark.set_epoch(FindEpochAt(history, history.durable_position()));
  mark.set_position(history.durable_position());
  mark.set_repaired_at(history.repaired_at());
  mark.set_restore_id(history.restore_id());
  return true;
}

bool DropMarksOutsideRestore(uint64_t restore_id, shard::v1::MarkTable& table) {
  if (restore_id == 0) return false;
  auto& marks = *table.mutable_marks();
  const size_t original_size = marks.size();
  for (auto it = marks.begin(); it != marks.end();) {
    it = it->second.restore_id() == restore_id ? std::next(it) : marks.erase(it);
  }
  return marks.size() != original_size;
}

bool ApplyMarkExchange(const shard::v1::ExchangeMarksRequest& request,
                       shard::v1::MarkTable& table) {
  bool changed = DropMarksOutsideRestore(request.restore_id(), table);
  for (const auto& [shard_uid, history] : request.histories()) {
    changed |= AdvanceMark(shard_uid, history, table);
  }
  if (request.has_missing_mark()) {
    shard::v1::HighWaterMark& current_mark = (*table.mutable_marks())[request.shard_uid()];
    changed |=
        !google::protobuf::util::MessageDifferencer::Equals(current_mark, request.missing_mark());
    current_mark = request.missing_mark();
  }
  return changed;
}

std::string DescribeMissingWrites(const shard::v1::WriteHistory& history,
                                  const shard::v1::HighWaterMark& mark) {
  if (history.repaired_at() == mark.repaired_at() && history.position() < mark.position()) {
    return absl::StrCat("it has lost acknowledged writes: its data ends at batch ",
                        history.position(), ", behind its high-water mark of ", mark.position());
  }
  return absl::StrCat(
      "it has lost acknowledged writes: its data is from another history than its high-water mark "
      "at batch ",
      mark.position());
}

absl::Status LostWritesError(const std::string& cause) {
  return MakeErrorWithReason(ErrorReason::kLostWrites, absl::StrCat(cause, kLostWritesRemedy));
}

std::string GetLostWritesCause(const std::string& message) {
  const std::string prefix = absl::StrCat(GetReasonName(ErrorReason::kLostWrites), ": ");
  const size_t start = message.rfind(prefix);
  if (start == std::string::npos) return "";
  const std::string remainder = message.substr(start + prefix.size());
  return remainder.substr(0, remainder.find(kLostWritesRemedy));
}

}  // namespace fieldstone
