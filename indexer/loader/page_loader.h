#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "common/base/thread_pool.h"
#include "common/schema/document.h"
#include "indexer/formats/key_mapping.h"
#include "indexer/formats/read_options.h"
#include "indexer/loader/batch_writer.h"
#include "indexer/loader/destination.h"
#include "indexer/loader/directory_scan.h"
#include "indexer/loader/load_reporter.h"

namespace fieldstone::indexer {

// Parses pages on all cores, and writes those that have changed, in order. A page replaces only a
// document of its own source, and only the version that it was compared with. A returned error is
// fatal to the load. Not thread-safe; all arguments must outlive the object.
class PageLoader {
 public:
  PageLoader(const Destination& destination, const ReadOptions& options, KeyMapping& mapping,
             BatchWriter& writer, LoadReporter& reporter);

  // `input_bytes` is for progress.
  absl::Status Add(const InputFile& page, uint64_t input_bytes);

  // Passes all pages added so far to the writer, and reports those whose ids belong to another
  // source.
  absl::Status Flush();

  // After Flush(): whether `page` was skipped as unpublished.
  bool WasSkipped(const InputFile& page) const { return skipped_pages_.contains(&page); }
  // After Flush(): deletes the stored version of `page`, if the page was skipped and may replace
  // it.
  absl::Status DeleteIfSkipped(const InputFile& page);

  // The unpublished pages that were skipped: their number by reason, and the first few paths.
  const std::map<std::string, int64_t>& skipped_counts() const { return skipped_counts_; }
  const BoundedNameSet& skipped_paths() const { return skipped_paths_; }

 private:
  using PageResult = absl::StatusOr<JsonObject>;
  using StoredResult = absl::StatusOr<std::optional<StoredDocument>>;

  struct PendingPage {
    const InputFile* input;
    uint64_t input_bytes;
    std::future<PageResult> page;
    // The stored document. Not valid() if none can exist under the page's id.
    std::future<StoredResult> stored;
  };

  struct IdConflict {
    std::string first_path;
    std::string first_id;
    int64_t page_count = 0;
  };

  PageResult ReadAndCheckId(const InputFile& input) const;
  absl::Status WriteOldest();
  void SkipUnpublished(const InputFile& input, const std::string& reason,
                       const std::optional<StoredDocument>& stored);
  absl::Status ValidatePage(const std::string& json);
  void RecordIdConflict(const InputFile& input, const std::string& owner);

  const Destination& destination_;
  const ReadOptions& options_;
  KeyMapping& mapping_;
  BatchWriter& writer_;
  LoadReporter& reporter_;
  DocumentParser parser_;

  absl::flat_hash_map<std::string, const InputFile*> pages_by_id_;
  std::map<std::string, IdConflict> id_conflicts_;  // By the description of the id's owner.
  // The version of the document to delete for each page, or 0.
  absl::flat_hash_map<const InputFile*, uint64_t> skipped_pages_;
  std::map<std::string, int64_t> skipped_counts_;
  BoundedNameSet skipped_paths_;
  std::deque<PendingPage> pending_;
  ThreadPool read_pool_;
  ThreadPool get_pool_;
};

}  // namespace fieldstone::indexer
