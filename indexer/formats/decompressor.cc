#include "indexer/formats/decompressor.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"

namespace fieldstone::indexer {
namespace {

absl::Status MakeCorruptDataError(const char* cause) {
  return absl::InvalidArgumentError(absl::StrCat("its compressed data is damaged: ", cause));
}

absl::Status MakeUnsupportedCompressionError(const std::string& cause, const char* command) {
  return absl::InvalidArgumentError(
      absl::StrCat(cause, ": pipe it through `", command, "`, and give - as the file"));
}

class GzipDecompressor : public Decompressor {
 public:
  GzipDecompressor() {
    constexpr int kExpectGzipHeader = 16;
    inflateInit2(&stream_, MAX_WBITS + kExpectGzipHeader);
  }
  ~GzipDecompressor() override { inflateEnd(&stream_); }

 private:
  absl::StatusOr<ChunkResult> DecompressChunk(std::string_view input, char* output,
                                              size_t capacity) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = input.size();
    stream_.next_out = reinterpret_cast<Bytef*>(output);
    stream_.avail_out = capacity;
    const int result = inflate(&stream_, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
      return MakeCorruptDataError(stream_.msg != nullptr ? stream_.msg : zError(result));
    }
    if (result == Z_STREAM_END) inflateReset(&stream_);
    return ChunkResult{input.size() - stream_.avail_in, capacity - stream_.avail_out,
                       result == Z_STREAM_END};
  }

  z_stream stream_{};
};

class ZstdDecompressor : public Decompressor {
 public:
  ~ZstdDecompressor() override { ZSTD_freeDCtx(context_); }

 private:
  absl::StatusOr<ChunkResult> DecompressChunk(std::string_view input, char* output,
                                              size_t capacity) override {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output, capacity, 0};
    const size_t result = ZSTD_decompressStream(context_, &out, &in);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge) {
      return MakeUnsupportedCompressionError("needs more than 128 MiB to expand",
                                             "zstdcat --long=31");
    }
    if (ZSTD_isError(result) != 0) return MakeCorruptDataError(ZSTD_getErrorName(result));
    return ChunkResult{in.pos, out.pos, result == 0};
  }

  ZSTD_DCtx* const context_ = ZSTD_createDCtx();
};

}  // namespace

absl::StatusOr<std::unique_ptr<Decompressor>> Decompressor::Create(std::string_view start) {
  if (start.starts_with("\x1f\x8b")) return std::make_unique<GzipDecompressor>();
  // The second is the skippable frame with which pzstd begins.
  if (start.starts_with("\x28\xb5\x2f\xfd") || start.starts_with("\x50\x2a\x4d\x18")) {
    return std::make_unique<ZstdDecompressor>();
  }
  if (start.starts_with("\xfd\x37\x7a\x58")) {
    return MakeUnsupportedCompressionError("is compressed with xz", "xzcat");
  }
  if (start.starts_with("BZh9")) {
    return MakeUnsupportedCompressionError("is compressed with bzip2", "bzcat");
  }
  if (start.starts_with("PK\x03\x04")) {
    return absl::InvalidArgumentError(
        "is a zip archive or an office document: unpack it, or save it as CSV");
  }
  return nullptr;
}

absl::Status Decompressor::Decompress(std::string& input, size_t max_bytes, std::string& output) {
  const size_t start = output.size();
  output.resize(start + max_bytes);
  const absl::StatusOr<ChunkResult> chunk =
      DecompressChunk(input, output.data() + start, max_bytes);
  output.resize(start + (chunk.ok() ? chunk->bytes_written : 0));
  RETURN_IF_ERROR(chunk.status());
  input.erase(0, chunk->bytes_consumed);
  if (chunk->bytes_consumed + chunk->bytes_written > 0) between_streams_ = chunk->ends_stream;
  bytes_consumed_ += chunk->bytes_consumed;
  bytes_written_ += chunk->bytes_written;
  if (bytes_written_ <= kRatioExemptBytes + (kMaxRatio * bytes_consumed_)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "expands to more than ", kMaxRatio,
      " times its size, as a compression bomb does: if it is legitimate, decompress it first"));
}

absl::Status Decompressor::Finish() const {
  return between_streams_ ? absl::OkStatus() : MakeCorruptDataError("the file is truncated");
}

}  // namespace fieldstone::indexer
