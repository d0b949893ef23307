#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/limits.h"
#include "shard/index/change.h"

namespace fieldstone::shard {

class DocumentStore;
class WriteSink;

// Collects the changes of consecutive writes for one append to the replication log. Each write sees
// the changes of those before it, but nothing is stored. Not thread-safe.
class PendingLogBatch {
 public:
  // The document stores must contain exactly the log records before `position`. Sequence numbers
  // continue from there, one per log offset, so none is reused even after log compaction.
  // `max_value_bytes` is the log's size limit for a document or an idempotency record.
  explicit PendingLogBatch(int64_t position, size_t max_value_bytes = kMaxDocumentBytes)
      : position_(position), max_value_bytes_(max_value_bytes) {}

  // Adds the changes that `fill` makes to the collection in `store`, or on failure none.
  absl::Status Add(DocumentStore& store, uint64_t version_floor,
                   absl::FunctionRef<absl::Status(WriteSink&)> fill);

  // The changes in log order. Their strings live as long as the batch.
  std::span<const Change> changes() const { return changes_; }
  size_t bytes() const { return bytes_; }
  // The highest catalog revision that any of the writes was resolved under.
  uint64_t revision() const { return revision_; }
  void RecordCatalogRevision(uint64_t revision) { revision_ = std::max(revision_, revision); }

 private:
  class Sink;
  // The collection, the kind of change, and the id. A deletion has the key of a put.
  using Key = std::tuple<uint64_t, Change::Kind, std::string_view>;

  void IndexChange(size_t index);

  const int64_t position_;
  const size_t max_value_bytes_;
  std::vector<Change> changes_;
  // Owns the strings that `changes_` refers to.
  std::deque<std::string> strings_;
  size_t bytes_ = 0;
  uint64_t revision_ = 0;
  // For each key, the index in `changes_` of its latest change.
  absl::flat_hash_map<Key, size_t> latest_change_indexes_;
};

}  // namespace fieldstone::shard
