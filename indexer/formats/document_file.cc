#include "indexer/formats/document_file.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/excerpt.h"
#include "common/base/status_macros.h"
#include "indexer/formats/bulk_actions.h"
#include "indexer/formats/json_readers.h"
#include "indexer/formats/reserved_key.h"
#include "indexer/formats/string_util.h"
#include "indexer/formats/table_reader.h"

namespace fieldstone::indexer {
namespace {

// Returns a prefix of `file` that is long enough to detect its layout. It reads no more than that,
// since a pipe may block.
absl::StatusOr<std::string_view> PeekAtLayout(TextFile& file, Deadline deadline) {
  constexpr size_t kMaxPeekBytes = size_t{64} << 10;
  for (size_t previous_size = 0;;) {
    ASSIGN_OR_RETURN(const std::string_view start, file.PeekMore(deadline));
    const bool at_end = std::exchange(previous_size, start.size()) == start.size();
    if (at_end || start.size() >= kMaxPeekBytes || FindJsonLayout(start) != JsonLayout::kTooShort) {
      return start;
    }
  }
}

}  // namespace

DocumentFile::DocumentFile(const InputFile& input, const ReadOptions& options, const Schema& schema,
                           KeyMapping& mapping)
    : input_(input),
      options_(options),
      schema_(schema),
      mapping_(mapping),
      parser_(schema),
      verbatim_(mapping.empty() && input.origin.id_prefix.empty() && !options.sync &&
                !options.update),
      has_searched_field_(options.update) {}

absl::StatusOr<std::optional<Record>> DocumentFile::Next(Deadline deadline) {
  while (true) {
    ASSIGN_OR_RETURN(std::optional<Record> record, NextUnmerged(deadline));
    if (record && !MustBeUnique(*record)) return record;
    if (record && options_.repeated_ids == RepeatedIds::kRefuse) {
      return RejectIfRepeated(*std::move(record));
    }
    if (record && merger_ && record->id == merger_->id()) {
      if (!merger_->Add(*record)) return Record::MakeTooLarge(record->line);
      continue;
    }
    std::optional<RecordMerger> complete = std::exchange(merger_, std::nullopt);
    if (record) merger_.emplace(*std::move(record));
    if (complete) return RejectIfRepeated(complete->Finish());
    if (!merger_) return std::nullopt;
  }
}

bool DocumentFile::MustBeUnique(const Record& record) const {
  if (!record.rejection.empty() || options_.repeated_ids == RepeatedIds::kLast) return false;
  // Bulk actions and JSON patches apply in order. A table's row cannot omit a column, so even as a
  // patch it overwrites all of the earlier row.
  return is_table_ || (record.action == Action::kUpsert && !record.allows_generated_id);
}

Record DocumentFile::RejectIfRepeated(Record record) {
  if (repeated_id_detector_.Add(record.id, record.json)) return record;
  return Record::MakeRejected(
      record.line,
      absl::StrCat(
          "the id ", QuoteExcerpt(record.id),
          " is repeated with other content, and its first record is kept: ",
          options_.repeated_ids == RepeatedIds::kMerge
              ? "sort the file by id, since only consecutive records are merged"
              : "give --repeated-ids merge to combine them, or --repeated-ids last to replace it"));
}

absl::StatusOr<std::optional<Record>> DocumentFile::NextUnmerged(Deadline deadline) {
  if (!reader_) RETURN_IF_ERROR(ChooseReader(deadline));
  while (buffered_.empty() || (!IsDecided() && buffered_.back().record.rejection.empty())) {
    if (at_end_) return std::nullopt;
    RETURN_IF_ERROR(ReadAhead(deadline));
  }
  if (!IsDecided()) {
    Record rejection = std::move(buffered_.back().record);
    buffered_.pop_back();
    return rejection;
  }
  Record record = Finalize(std::move(buffered_.front()));
  buffered_.pop_front();
  return record;
}

absl::Status DocumentFile::ChooseReader(Deadline deadline) {
  if (!opened_file_) {
    ASSIGN_OR_RETURN(opened_file_, TextFile::Open(input_.path, options_.encoding));
  }
  TextFile& file = *opened_file_;
  TableOptions table{.known_names = mapping_.GetKnownNames(),
                     .columns = options_.columns,
                     .quoting = options_.quoting};
  is_table_ = input_.format == FileFormat::kTable;
  if (is_table_) {
    reader_ = ReadTable(std::move(file), std::move(table));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::string_view start, PeekAtLayout(file, deadline));
  const JsonLayout layout = FindJsonLayout(start);
  constexpr int kMinLinesToReject = 10;
  if (layout == JsonLayout::kValues) {
    reader_ = ReadBulkActions(ReadJsonValues(std::move(file)));
  } else if (layout != JsonLayout::kNone) {
    reader_ = ReadBulkActions(ReadJsonLines(std::move(file)));
  } else if (!table.columns.empty() || HasTableHeader(start, table)) {
    is_table_ = true;
    reader_ = ReadTable(std::move(file), std::move(table));
  } else if (std::ranges::count(start, '\n') < kMinLinesToReject) {
    reader_ = ReadJsonLines(std::move(file));
  } else {
    return file.MakeError(
        R"(is not JSON objects, such as {"id": "a", "title": "Hello"}, nor a table whose header )"
        "names a searched field: say what it is with --format, and name its columns with --map");
  }
  return absl::OkStatus();
}

absl::Status DocumentFile::ReadAhead(Deadline deadline) {
  const bool is_detecting_ids = has_searched_field_ && !buffered_.empty();
  absl::StatusOr<std::optional<Record>> next =
      reader_->Next(is_detecting_ids ? std::min(deadline, id_detection_deadline_) : deadline);
  if (absl::IsDeadlineExceeded(next.status()) && is_detecting_ids &&
      id_detection_deadline_ <= deadline) {
    return SwitchToGeneratedIds();
  }
  RETURN_IF_ERROR(next.status());
  if (!next->has_value()) {
    at_end_ = true;
    if (buffered_.empty()) return absl::OkStatus();
    return has_searched_field_ ? SwitchToGeneratedIds() : MakeNoSearchedFieldError("");
  }

  ++record_count_;
  PreparedRecord& prepared = buffered_.emplace_back(PreparedRecord{**std::move(next)});
  Record& record = prepared.record;
  if (!record.rejection.empty()) return absl::OkStatus();
  if (record.allows_generated_id) id_source_ = IdSource::kGenerated;
  if (const absl::Status status = Prepare(prepared); !status.ok()) {
    prepared = {Record::MakeRejected(record.line, std::string(status.message()))};
    return absl::OkStatus();
  }
  if (id_source_ == IdSource::kUndecided && !prepared.lacked_id) id_source_ = IdSource::kInput;
  if (IsDecided()) return absl::OkStatus();

  if (buffered_.size() == 1) id_detection_deadline_ = Clock::now() + kIdDetectionTimeout;
  buffered_bytes_ += sizeof(prepared) + record.json.size();
  const bool is_full = buffered_bytes_ > kMaxBufferedBytes;
  if (!has_searched_field_ && is_full) {
    return MakeNoSearchedFieldError(absl::StrCat(" in the first ", record.line, " lines"));
  }
  if (has_searched_field_ && (is_full || record_count_ >= kIdDetectionRecords)) {
    return SwitchToGeneratedIds();
  }
  return absl::OkStatus();
}

absl::Status DocumentFile::SwitchToGeneratedIds() {
  id_source_ = IdSource::kGenerated;
  if (mapping_.id_column().empty() && !options_.update) return absl::OkStatus();
  return reader_->file().MakeError(absl::StrCat(
      "its records have no ", FormatIdKey(),
      ": name the key that holds their ids with --id. Found: ", other_keys_.ToString()));
}

Record DocumentFile::Finalize(PreparedRecord prepared) {
  if (prepared.lacked_id && (id_source_ == IdSource::kInput || options_.update)) {
    return Record::MakeRejected(
        prepared.record.line,
        absl::StrCat("the document has no ", FormatIdKey(), ": add a string or an integer"));
  }
  has_generated_ids_ |= prepared.lacked_id;
  return std::move(prepared.record);
}

absl::Status DocumentFile::Prepare(PreparedRecord& prepared) {
  Record& record = prepared.record;
  if (options_.update && record.action == Action::kUpsert && !record.if_version) {
    record.action = Action::kUpdate;
  }
  has_searched_field_ |= record.action != Action::kUpsert;
  if (record.action == Action::kDelete) {
    return ValidateId(record.id.insert(0, input_.origin.id_prefix));
  }
  if (verbatim_ && record.id.empty() && id_source_ != IdSource::kGenerated) {
    RETURN_IF_ERROR(Validate(record));
    if (!record.id.empty()) return absl::OkStatus();
  }
  return Rewrite(prepared);
}

absl::Status DocumentFile::Rewrite(PreparedRecord& prepared) {
  Record& record = prepared.record;
  std::optional<JsonObject> object = JsonObject::Parse(record.json);
  if (!object) {
    RETURN_IF_ERROR(Validate(record));
    return absl::InvalidArgumentError("not valid JSON");
  }
  const bool mapped_id = mapping_.Apply(*object);
  if (record.action == Action::kUpdate) {
    // Normalizes the case of keys, or a patch's "Title" would be added beside a stored "title".
    for (const std::string& field : schema_.fields()) {
      if (std::optional<std::string> value = object->Take(field)) object->Add(field, *value);
    }
  }

  if (mapped_id) record.id.clear();
  const bool has_id = mapping_.id_column().empty() ? object->Find("id") != nullptr : mapped_id;
  prepared.lacked_id = record.id.empty() && !has_id;
  if (prepared.lacked_id) {
    record.id = GenerateId(record);
  } else if (record.id.empty()) {
    // The parser validates the id, and converts a numeric one to its canonical string.
    ASSIGN_OR_RETURN(const ParsedDocument* parsed,
                     parser_.Parse(absl::StrCat(R"({"id":)", *object->Find("id"), "}")));
    record.id = parsed->id;
    object->Take("id");
  }
  if (object->GetText("id") == record.id) object->Take("id");
  SetReservedKey(*object, "id", ToJsonString(input_.origin.id_prefix + record.id));
  if (record.action == Action::kUpsert && !input_.origin.source.empty() &&
      (prepared.lacked_id || options_.sync)) {
    input_.origin.WriteTo(*object);
  }
  record.json = object->ToJson();
  return Validate(record);
}

absl::Status DocumentFile::Validate(Record& record) {
  const absl::StatusOr<const ParsedDocument*> parsed = parser_.Parse(record.json);
  if (!parsed.ok() && !IsUtf8(record.json)) {
    const std::string expected = options_.encoding.empty() ? "UTF-8" : options_.encoding;
    return absl::InvalidArgumentError(absl::StrCat(
        "the text is not ", expected, ": name its encoding, as in --encoding windows-1252"));
  }
  RETURN_IF_ERROR(parsed.status());
  const ParsedDocument& document = **parsed;
  record.id = document.id;
  // Without an id the record is still to be rewritten, and may lose keys.
  if (record.id.empty()) return absl::OkStatus();
  if (!mapping_.unseen_keys().empty()) {
    mapping_.MarkKeysSeen(JsonObject::Parse(record.json).value_or(JsonObject()));
  }
  has_searched_field_ |= document.has_text_field;
  for (const std::string_view key : document.other_keys) {
    if (!key.starts_with('_')) other_keys_.Add(key);
  }
  return absl::OkStatus();
}

std::string DocumentFile::GenerateId(const Record& record) const {
  const Origin& origin = input_.origin;
  if (origin.source.empty()) return ComputeHexDigest(record.json);
  return absl::StrCat(ComputeHexDigest(origin.source + "/" + origin.file), "-", record_count_);
}

std::string DocumentFile::FormatIdKey() const {
  const std::string column = mapping_.id_column();
  return ToJsonString(column.empty() ? "id" : column);
}

absl::Status DocumentFile::MakeNoSearchedFieldError(const std::string& location) const {
  return absl::NotFoundError(absl::StrCat(
      name(), ": no document", location,
      " has a searched field, so none was indexed. Keys found besides the id: ",
      other_keys_.ToString(), ". Fields searched: ", absl::StrJoin(schema_.fields(), ", "),
      ". Choose keys with --map FIELD=KEY, or index into a collection made by `fieldstone "
      "collection create NAME --fields KEY,KEY`"));
}

}  // namespace fieldstone::indexer
