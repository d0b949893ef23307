#pragma once

#include <cstddef>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "indexer/loader/batch_writer.h"
#include "indexer/loader/destination.h"
#include "indexer/loader/external_sorter.h"

namespace fieldstone::indexer {

// A page's anchor holds a text once for each page that links with it, within these limits.
inline constexpr int kMaxAnchorRepeats = 16;
inline constexpr size_t kMaxAnchorBytes = size_t{256} << 10;

// Computes the anchor text of a set of web pages from the links among them. It sorts on disk beyond
// `memory_bytes`. Not thread-safe.
class AnchorBuilder {
 public:
  // Takes a page's id, and a merge patch that sets its anchor.
  using PatchVisitor = absl::FunctionRef<absl::Status(const std::string&, const std::string&)>;

  static constexpr size_t kDefaultMemoryBytes = size_t{128} << 20;

  explicit AnchorBuilder(size_t memory_bytes = kDefaultMemoryBytes) : sorter_(memory_bytes) {}

  // Ignores a document that is not a web page.
  absl::Status AddPage(const StoredDocument& page);
  // Visits the pages whose stored anchor differs from the computed one. Call once.
  absl::Status VisitPatches(PatchVisitor visit);

 private:
  ExternalSorter sorter_;
};

// Recomputes the anchor text of every web page of `destination` from the stored links, and writes
// those that change through `writer`. Uses about `memory_bytes` of memory.
absl::Status UpdateAnchors(const Destination& destination, BatchWriter& writer,
                           size_t memory_bytes);

}  // namespace fieldstone::indexer
