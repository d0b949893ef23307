#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/api/client.h"
#include "common/api/retry.h"
#include "indexer/formats/key_mapping.h"
#include "indexer/formats/read_options.h"
#include "indexer/loader/anchor_text.h"
#include "indexer/loader/batch_writer.h"
#include "indexer/loader/directory_scan.h"
#include "indexer/loader/load_reporter.h"

// The entry point of `fieldstone index`: loads files and directories into a collection.
namespace fieldstone::indexer {

struct LoadOptions {
  std::string collection = "default";
  // The language and attributes that the collection must have. A missing collection is created with
  // them.
  v1::Schema schema;

  ScanOptions scan;
  ReadOptions read;
  std::vector<KeyRule> key_rules;

  // Whether `read.sync` may delete over half of the documents of a path.
  bool allow_mass_delete = false;

  BatchOptions batch;
  size_t anchor_memory_bytes = AnchorBuilder::kDefaultMemoryBytes;
  RetryPolicy retry;
  LoadListener listener;
};

struct LoadResult {
  // The error that stopped the load, or failed it at its end. Rejected lines and files are only
  // counted.
  absl::Status status;
  LoadCounts counts;
};

// Writes the documents of the files and directories at `paths`, in order. If the result's status is
// OK, all documents that were not rejected are durable and searchable.
LoadResult LoadFiles(Client& client, std::span<const std::string> paths,
                     const LoadOptions& options);

}  // namespace fieldstone::indexer
