#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "fieldstone/shard/v1/marks.pb.h"

// The rules for comparing a shard's writes with its high-water marks, which shards and brokers
// share. docs/durability.md describes the scheme.
namespace fieldstone {

// Returns whether `history` has the write at `mark`, or `repair` has since accepted its loss.
bool ContainsMark(const shard::v1::WriteHistory& history, const shard::v1::HighWaterMark& mark);

// Moves the mark of `shard_uid` to the last durable write of `history`. A mark never moves back,
// and one that `history` lacks stays as evidence of the loss. Returns whether `table` changed.
bool AdvanceMark(uint64_t shard_uid, const shard::v1::WriteHistory& history,
                 shard::v1::MarkTable& table);

// Removes the marks that were not taken under `restore_id`, unless that is zero. Returns whether
// `table` changed.
bool DropMarksOutsideRestore(uint64_t restore_id, shard::v1::MarkTable& table);

// Applies `request` to the `table` of its recipient. Returns whether that changed.
bool ApplyMarkExchange(const shard::v1::ExchangeMarksRequest& request, shard::v1::MarkTable& table);

// Describes the writes that are missing. Requires that ContainsMark() is false.
std::string DescribeMissingWrites(const shard::v1::WriteHistory& history,
                                  const shard::v1::HighWaterMark& mark);

// Returns FAILED_PRECONDITION with the reason LOST_WRITES, `cause` and the remedy.
absl::Status LostWritesError(const std::string& cause);
// The `cause` of the LostWritesError() that `message` quotes, or an empty string.
std::string GetLostWritesCause(const std::string& message);

}  // namespace fieldstone
