#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "indexer/formats/read_options.h"
#include "indexer/formats/record.h"

// The record reader for CSV, TSV and similar delimited tables.
namespace fieldstone::indexer {

struct TableOptions {
  // The header is the row that names one of these, in any letter case, and takes their spelling.
  std::vector<std::string> known_names;
  // If given, the table has no header and these are its columns.
  std::vector<std::string> columns;
  TableQuoting quoting = TableQuoting::kAuto;
};

// Whether `start`, a prefix of a file, contains a header row.
bool HasTableHeader(std::string_view start, const TableOptions& options);

// Returns a reader whose records are the rows, as objects of strings. The separator is a comma,
// semicolon, tab or "|". Blank rows and rows above the header are skipped. The reader returns
// NOT_FOUND if there is no header.
std::unique_ptr<RecordReader> ReadTable(TextFile file, TableOptions options);

}  // namespace fieldstone::indexer
