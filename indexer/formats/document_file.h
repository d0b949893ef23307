#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "common/schema/document.h"
#include "common/schema/schema.h"
#include "indexer/formats/bounded_name_set.h"
#include "indexer/formats/input_file.h"
#include "indexer/formats/key_mapping.h"
#include "indexer/formats/read_options.h"
#include "indexer/formats/record.h"
#include "indexer/formats/repeated_ids.h"

namespace fieldstone::indexer {

// Reads a multi-record file in any format, and returns validated documents with ids. Not
// thread-safe.
//
// Leading records are buffered until two things are known. A file with no searched field usually
// has misnamed keys, and must not replace good documents. And a record without an id gets a
// generated one only if the other records have none either: otherwise its id is missing by mistake.
class DocumentFile {
 public:
  // The file is rejected if its first searched field comes after this many bytes of records.
  static constexpr size_t kMaxBufferedBytes = size_t{32} << 20;
  // Ids are generated after this many records without one, or after this long a wait on a pipe.
  static constexpr int64_t kIdDetectionRecords = 100;
  static constexpr std::chrono::milliseconds kIdDetectionTimeout{200};

  // The arguments must outlive the object.
  DocumentFile(const InputFile& input, const ReadOptions& options, const Schema& schema,
               KeyMapping& mapping);

  // Like RecordReader::Next(). Records are in file order, except that rejections may come early.
  // Returns NOT_FOUND if the file is well-formed but has no field that the collection searches.
  absl::StatusOr<std::optional<Record>> Next(Deadline deadline = kNoDeadline);

  // The file's name for messages. Valid once Next() has returned a record.
  const std::string& name() const { return reader_->file().name(); }
  uint64_t bytes_read() const { return reader_ ? reader_->file().bytes_read() : 0; }
  // The keys read so far that the schema does not search.
  const BoundedNameSet& other_keys() const { return other_keys_; }
  bool has_generated_ids() const { return has_generated_ids_; }

 private:
  enum class IdSource : uint8_t { kUndecided, kInput, kGenerated };

  struct PreparedRecord {
    Record record;
    bool lacked_id = false;
  };

  // Like Next(), without the handling of repeated ids.
  absl::StatusOr<std::optional<Record>> NextUnmerged(Deadline deadline);
  // Whether a later record with the id of `record` would lose data, and is not an intended
  // overwrite.
  bool MustBeUnique(const Record& record) const;
  Record RejectIfRepeated(Record record);

  absl::Status ChooseReader(Deadline deadline);
  bool IsDecided() const { return has_searched_field_ && id_source_ != IdSource::kUndecided; }
  absl::Status ReadAhead(Deadline deadline);
  absl::Status SwitchToGeneratedIds();
  Record Finalize(PreparedRecord prepared);

  // These three return the reason for rejecting the record, or OK.
  absl::Status Prepare(PreparedRecord& prepared);
  absl::Status Rewrite(PreparedRecord& prepared);
  absl::Status Validate(Record& record);

  std::string GenerateId(const Record& record) const;
  std::string FormatIdKey() const;
  absl::Status MakeNoSearchedFieldError(const std::string& location) const;

  const InputFile& input_;
  const ReadOptions& options_;
  const Schema& schema_;
  KeyMapping& mapping_;
  DocumentParser parser_;
  // Whether a record that has an id is sent byte for byte.
  const bool verbatim_;

  std::optional<TextFile> opened_file_;  // Moved into reader_ once the format is known.
  std::unique_ptr<RecordReader> reader_;
  bool is_table_ = false;
  bool at_end_ = false;
  int64_t record_count_ = 0;
  BoundedNameSet other_keys_;

  bool has_searched_field_;
  IdSource id_source_ = IdSource::kUndecided;
  bool has_generated_ids_ = false;
  std::deque<PreparedRecord> buffered_;
  size_t buffered_bytes_ = 0;
  Deadline id_detection_deadline_ = kNoDeadline;

  RepeatedIdDetector repeated_id_detector_;
  std::optional<RecordMerger> merger_;  // Merges the records of the last id, under kMerge.
};

}  // namespace fieldstone::indexer
