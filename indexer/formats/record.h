#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "common/base/limits.h"
#include "indexer/formats/text_file.h"

namespace fieldstone::indexer {

// The kinds of write, in the order in which BatchWriter sends them.
enum class Action : uint8_t { kUpdate, kUpsert, kDelete };

// One write to one document, or the reason why a part of the input was rejected.
struct Record {
  static Record MakeRejected(int64_t line, std::string cause) {
    return {.line = line, .rejection = std::move(cause)};
  }
  static Record MakeTooLarge(int64_t line) {
    return MakeRejected(line, "the document is larger than the limit of " +
                                  std::to_string(kMaxDocumentBytes >> 20) +
                                  " MiB: split it into several");
  }

  // The line on which the record begins, or 0 if it is a whole file.
  int64_t line = 0;
  Action action = Action::kUpsert;
  std::string id;
  std::string json;
  std::optional<uint64_t> if_version;
  std::optional<uint64_t> external_version;
  // Whether `external_version` may equal the stored one.
  bool allow_equal_version = false;
  // If set, a missing document to update or an unmet `if_version` is not reported as an error.
  bool ignore_failed_condition = false;
  // Whether the input format calls for a generated id if the record has none.
  bool allows_generated_id = false;
  // The reason for rejecting the record. If it is not empty, only `line` is also set.
  std::string rejection;
};

// Splits a file of one format into records. Their JSON is not validated, and their id is set only
// if the format gives it outside the JSON. Not thread-safe.
class RecordReader {
 public:
  virtual ~RecordReader() = default;

  // Returns the next record, or nullopt at the end. May be called again after DEADLINE_EXCEEDED.
  // Any other error names the file, and is final.
  virtual absl::StatusOr<std::optional<Record>> Next(Deadline deadline) = 0;

  virtual const TextFile& file() const = 0;
};

}  // namespace fieldstone::indexer
