#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "indexer/formats/file_format.h"

namespace fieldstone::indexer {

// The policy for a record that has the id of an earlier record of its file, with other content.
enum class RepeatedIds : uint8_t {
  kRefuse,
  kMerge,  // Merged into the preceding record if that has the id, and otherwise rejected.
  kLast,   // It replaces the earlier record.
};

// What a double quote at the start of a table's cell means.
enum class TableQuoting : uint8_t {
  kAuto,     // Like kRfc4180, but rejects a quoted cell that seems to contain later rows.
  kRfc4180,  // It opens a quoted cell.
  kNone,     // It is text.
};

// Options for converting files to documents.
struct ReadOptions {
  // The format of files that are named explicitly. kUnknown detects it from the name and content.
  FileFormat format = FileFormat::kUnknown;
  // The encoding of files that do not declare one. Empty means UTF-8.
  std::string encoding;
  // The column names of tables that have no header row.
  std::vector<std::string> columns;
  TableQuoting quoting = TableQuoting::kAuto;
  RepeatedIds repeated_ids = RepeatedIds::kRefuse;
  // Each record is a merge patch to a document that exists.
  bool update = false;
  // Stores the origin even in records that have their own ids, so that DirectorySync finds them.
  bool sync = false;
  // Pages get the fields "url" and "anchor".
  bool web = false;
  // The URL at which the directory is served. If empty, a page's id is its URL.
  std::string base_url;
  // A page may replace a document of another origin.
  bool take_over = false;
  // Drafts, noindex pages and redirect stubs are indexed too.
  bool include_unpublished = false;
};

}  // namespace fieldstone::indexer
