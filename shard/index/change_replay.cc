#include "shard/index/change_replay.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "shard/index/idempotency_record.h"

namespace fieldstone::shard {

absl::Status ReplayChanges(std::span<const Change> changes, bool log_changes,
                           DocumentBatch& batch) {
  if (const auto unordered =
          std::ranges::adjacent_find(changes, std::greater_equal(), &Change::sequence);
      unordered != changes.end()) {
    return absl::DataLossError(absl::StrCat("the replication log has sequence number ",
                                            std::next(unordered)->sequence, " after ",
                                            unordered->sequence, ", expected a higher one"));
  }
  changes = {std::ranges::lower_bound(changes, batch.next_sequence(), {}, &Change::sequence),
             changes.end()};
  std::vector<std::string_view> ids;
  for (const Change& change : changes) {
    if (change.kind == Change::Kind::kPut || change.kind == Change::Kind::kDelete)
      ids.push_back(change.id);
  }
  RETURN_IF_ERROR(batch.LookUpIds(ids));

  size_t item = 0;
  for (const Change& change : changes) {
    batch.SkipTo(change.sequence);
    if (change.kind == Change::Kind::kPut) {
      batch.Put(item++, change.value);
      continue;
    }
    storage::v1::ChangeLogEntry entry;
    if (change.kind == Change::Kind::kDelete) {
      batch.Delete(item++);
      entry.add_deleted_ids(std::string(change.id));
    } else if (change.kind == Change::Kind::kExternalVersion) {
      ASSIGN_OR_RETURN(const ExternalVersion version, DecodeExternalVersion(change.value));
      batch.SetExternalVersion(change.id, version);
      entry.add_versioned_ids(std::string(change.id));
    } else {
      ASSIGN_OR_RETURN(*entry.mutable_idempotency_record(), ParseIdempotencyRecord(change));
      batch.PutIdempotencyRecord(entry.idempotency_record());
    }
    if (log_changes) batch.AppendToChangeLog(std::move(entry));
    batch.SkipTo(change.sequence + 1);
  }
  return absl::OkStatus();
}

}  // namespace fieldstone::shard
