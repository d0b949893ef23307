#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "indexer/formats/record.h"

// Detects and merges the records of one file that share an id.
namespace fieldstone::indexer {

// Stores a hash of the first content of each id, in about 15 bytes per id. Not thread-safe.
class RepeatedIdDetector {
 public:
  // Returns false if `id` was added before with other `content`.
  bool Add(std::string_view id, std::string_view content);

 private:
  // Two words of the id's hash, and one of the content's.
  using Entry = std::array<uint32_t, 3>;

  // Sorted vectors, by 16 more bits of hash. A hash table would take twice the memory, and three
  // times while it grows.
  absl::flat_hash_map<uint16_t, std::vector<Entry>> buckets_;
};

// Combines consecutive records of one id. A key keeps its value if all its non-empty values are
// equal. Otherwise it becomes an array of them in order, with null for a record that has none.
class RecordMerger {
 public:
  // `first` and every added record must hold a JSON object.
  explicit RecordMerger(Record first);

  const std::string& id() const { return first_.id; }

  // Returns false, and adds nothing, if the records would exceed kMaxDocumentBytes.
  bool Add(const Record& record);
  // Returns the merged record. Call once.
  Record Finish();

 private:
  struct Column {
    std::string key;
    // JSON text by record, up to the last record that has the key.
    std::vector<std::string> values;
  };

  void AddValues(const std::string& json);

  Record first_;
  size_t record_count_ = 0;
  size_t byte_count_ = 0;
  std::vector<Column> columns_;
  absl::flat_hash_map<std::string, size_t> column_indexes_;
};

}  // namespace fieldstone::indexer
