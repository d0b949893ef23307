#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/api/client.h"
#include "common/query/search_plan.h"

// The entry point of `fieldstone export`: writes an index that a browser searches with no server.
namespace fieldstone::static_search {

struct ExportOptions {
  std::string collection;
  std::filesystem::path output_directory;
  // The top-level keys of each document to publish beside its id, in any letter case.
  std::vector<std::string> keys;
  // If set, only the documents that match it are exported.
  std::optional<v1::Filter> filter;
  // Whether to export drafts, noindex pages and redirect stubs.
  bool include_unpublished = false;
  // Whether to write the posting lists for prefix queries.
  bool include_prefixes = true;
  // Called with the number of documents and of bytes read so far. May be null.
  std::function<void(int64_t, uint64_t)> on_progress;
};

struct ExportSummary {
  uint64_t document_count = 0;
  uint64_t file_count = 0;
  uint64_t byte_count = 0;
  // The requested keys that no document has.
  std::vector<std::string> absent_keys;
  // The pages that passed the filter, and were skipped as unpublished.
  uint64_t unpublished_page_count = 0;
};

// Writes `options.output_directory`, from which a browser ranks the collection exactly as a server
// would under `settings` and its `profile`. The output is deterministic. After a failure, the
// directory keeps its previous export. Returns FAILED_PRECONDITION unless the collection is in
// English, and the directory is missing, empty or an export.
absl::StatusOr<ExportSummary> Export(Client& client, const SearchSettings& settings,
                                     const ExportOptions& options);

}  // namespace fieldstone::static_search
