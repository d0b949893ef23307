#include "broker/catalog/lost_writes.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "common/shard_api/catalog.h"
#include "common/shard_api/high_water_mark.h"

namespace fieldstone::broker {
namespace {

// The highest mark of `member` in `tables` that its history lacks, or null.
const shard::v1::HighWaterMark* FindMissingMark(
    const shard::v1::DescribeResponse& member,
    const std::vector<const shard::v1::MarkTable*>& tables, uint64_t restore_id) {
  const shard::v1::HighWaterMark* missing = nullptr;
  for (const shard::v1::MarkTable* table : tables) {
    const auto found = table->marks().find(member.shard_uid());
    if (found == table->marks().end()) continue;
    const shard::v1::HighWaterMark& mark = found->second;
    // A running shard loses nothing, but may have written more since it was described.
    if (mark.epoch() == member.marks().incarnation()) continue;
    if (restore_id != 0 && mark.restore_id() != restore_id) continue;
    if (ContainsMark(member.marks().history(), mark)) continue;
    if (missing == nullptr || mark.position() > missing->position()) missing = &mark;
  }
  return missing;
}

// Needs no marks, and so also finds the rollback of a shard that an earlier release wrote.
absl::Status CheckFollowedCatalog(const shard::v1::DescribeResponse& member, int number,
                                  const shard::v1::Catalog& newest) {
  const shard::v1::Catalog& member_catalog = member.catalog();
  if (number >= newest.shard_uids_size() || newest.shard_uids(number) != member.shard_uid()) {
    return absl::OkStatus();
  }
  if (member_catalog.revision() == newest.revision()) {
    const auto get_uid = [](const shard::v1::CatalogEntry& entry) -> const std::string& {
      return entry.collection().uid();
    };
    return std::ranges::equal(member_catalog.collections(), newest.collections(), {}, get_uid,
                              get_uid)
               ? absl::OkStatus()
               : DivergedCatalogError(member_catalog.revision(), newest.revision());
  }
  const shard::v1::WriteHistory& history = member.marks().history();
  if (history.repaired_at() != 0 && history.repaired_revision() == member_catalog.revision()) {
    return absl::OkStatus();
  }
  absl::flat_hash_set<uint64_t> stored_ids;
  for (const shard::v1::CatalogEntry* entry : ListStoredEntries(member_catalog))
    stored_ids.insert(entry->id());
  for (const shard::v1::CatalogEntry& entry : newest.collections()) {
    // Re-indexing cannot finish without each shard of the copy.
    if (entry.version_floor() > 0 && number < entry.collection().shard_count() &&
        !stored_ids.contains(entry.id())) {
      return LostWritesError(
          absl::StrCat("it has lost acknowledged writes: its data is from catalog revision ",
                       member_catalog.revision(),
                       ", before the re-indexing that began at revision ", entry.id()));
    }
  }
  return absl::OkStatus();
}

}  // namespace

uint64_t FindCommonRestoreId(ShardDescriptions members) {
  const auto get_id = [](const absl::StatusOr<shard::v1::DescribeResponse>& member) {
    return member.ok() ? member->marks().history().restore_id() : 0;
  };
  const uint64_t id = members.empty() ? 0 : get_id(members[0]);
  return std::ranges::count(members, id, get_id) == std::ssize(members) ? id : 0;
}

std::vector<WriteLoss> FindWriteLosses(ShardDescriptions members,
                                       const shard::v1::MarkTable& broker_marks) {
  std::vector<int> numbers;
  std::vector<const shard::v1::MarkTable*> tables = {&broker_marks};
  for (int number = 0; number < std::ssize(members); ++number) {
    if (!members[number].ok() || !members[number]->has_marks()) continue;
    numbers.push_back(number);
    tables.push_back(&members[number]->marks().table());
  }
  const uint64_t restore_id = FindCommonRestoreId(members);
  std::vector<WriteLoss> losses(members.size());
  const shard::v1::Catalog* newest = &shard::v1::Catalog::default_instance();
  for (const int number : numbers) {
    const shard::v1::DescribeResponse& member = *members[number];
    if (!member.marks().local_loss().empty()) {
      losses[number].error = LostWritesError(member.marks().local_loss());
    } else if (const auto* const mark = FindMissingMark(member, tables, restore_id)) {
      losses[number] = {LostWritesError(DescribeMissingWrites(member.marks().history(), *mark)),
                        *mark};
    } else if (member.catalog().revision() > newest->revision()) {
      newest = &member.catalog();
    }
  }
  for (const int number : numbers) {
    absl::Status& error = losses[number].error;
    if (error.ok()) error = CheckFollowedCatalog(*members[number], number, *newest);
  }
  return losses;
}

}  // namespace fieldstone::broker
