#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace fieldstone::indexer {

// Decompresses a gzip or zstd stream incrementally, and verifies its checksums. Streams may be
// concatenated. Errors are INVALID_ARGUMENT, with a message that is meant to follow the file name.
// Not thread-safe.
class Decompressor {
 public:
  // A stream is rejected as a decompression bomb once its output exceeds kMaxRatio times its input
  // plus kRatioExemptBytes. Text typically has a ratio of 3 to 30.
  static constexpr uint64_t kRatioExemptBytes = uint64_t{32} << 20;
  static constexpr uint64_t kMaxRatio = 250;

  // Returns the decompressor for a file that begins with `start`, null if the file is not
  // compressed, or an error for an unsupported compression format.
  static absl::StatusOr<std::unique_ptr<Decompressor>> Create(std::string_view start);

  virtual ~Decompressor() = default;

  // Appends up to `max_bytes` to `output`, and removes the consumed bytes from `input`. If it
  // changes neither, it needs more input.
  absl::Status Decompress(std::string& input, size_t max_bytes, std::string& output);

  // Fails if the input has ended in the middle of a stream.
  absl::Status Finish() const;

 protected:
  struct ChunkResult {
    size_t bytes_consumed = 0;
    size_t bytes_written = 0;
    bool ends_stream = false;
  };

 private:
  virtual absl::StatusOr<ChunkResult> DecompressChunk(std::string_view input, char* output,
                                                      size_t capacity) = 0;

  uint64_t bytes_consumed_ = 0;
  uint64_t bytes_written_ = 0;
  bool between_streams_ = false;
};

}  // namespace fieldstone::indexer
