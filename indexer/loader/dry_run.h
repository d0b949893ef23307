#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "indexer/formats/record.h"
#include "indexer/loader/destination.h"

namespace fieldstone::indexer {

// Predicts the results of a load's writes, and only reads the collection. Not thread-safe.
class DryRun {
 public:
  // `destination` must outlive the object.
  explicit DryRun(const Destination& destination) : destination_(destination) {}

  // The result that `record` would have after the records given before it, as far as that depends
  // on its id's existence and external version. An unconditional upsert is not looked up, and
  // counts as new.
  absl::StatusOr<v1::WriteResult> PredictResult(const Record& record);

 private:
  absl::StatusOr<bool> CheckExists(const Record& record) const;
  // Whether `record` has a stale external version. If it is not stale, it becomes the stored one.
  absl::StatusOr<bool> IsStale(const Record& record);
  absl::Status LoadExternalVersions();

  const Destination& destination_;
  // By the hash of an id: whether its document exists after the predicted writes.
  absl::flat_hash_map<uint64_t, bool> exists_;
  // By the hash of an id. Only a dump has delete markers, so all are loaded on first use.
  std::optional<absl::flat_hash_map<uint64_t, uint64_t>> external_versions_;
};

}  // namespace fieldstone::indexer
