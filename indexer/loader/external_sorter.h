#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/file_descriptor.h"

namespace fieldstone::indexer {

// An external merge sort of strings. Beyond `memory_bytes` it spills sorted runs to an unlinked
// file under TMPDIR. Not thread-safe.
class ExternalSorter {
 public:
  explicit ExternalSorter(size_t memory_bytes) : memory_bytes_(memory_bytes) {}

  absl::Status Add(std::string entry);

  // Calls `visit` with every entry in byte order, and stops at its first error. Call once.
  absl::Status VisitSorted(absl::FunctionRef<absl::Status(const std::string&)> visit);

 private:
  absl::Status Spill();

  const size_t memory_bytes_;
  std::vector<std::string> entries_;
  size_t buffered_bytes_ = 0;
  FileDescriptor file_{-1};
  std::vector<uint64_t> run_offsets_{0};
};

}  // namespace fieldstone::indexer
