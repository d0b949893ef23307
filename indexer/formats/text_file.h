#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/deadline.h"
#include "common/base/file_descriptor.h"

namespace fieldstone::indexer {

class Decompressor;
class Transcoder;

// The path that denotes standard input.
inline constexpr std::string_view kStandardInput = "-";

// Reads a file or pipe, optionally compressed, as chunks of UTF-8. A byte-order mark selects a
// Unicode encoding, and is removed. Every error message begins with the file name. Not thread-safe.
class TextFile {
 public:
  // `encoding` is that of a file without a byte-order mark. Empty means UTF-8.
  static absl::StatusOr<TextFile> Open(const std::string& path, std::string encoding = "");

  TextFile(TextFile&&) noexcept;
  TextFile& operator=(TextFile&&) noexcept;
  ~TextFile();

  // Appends the next chunk to `text`, or returns false at the end. Returns INVALID_ARGUMENT for a
  // file that is not text. A pipe returns DEADLINE_EXCEEDED once `deadline` has passed, without
  // losing input. UTF-8 input is not validated.
  absl::StatusOr<bool> Append(std::string& text, Deadline deadline);

  // Reads one more chunk, unless the file has ended, and returns all the text that the next
  // Append() will return.
  absl::StatusOr<std::string_view> PeekMore(Deadline deadline);

  // Returns INVALID_ARGUMENT with the file's name, and the line unless that is 0.
  absl::Status MakeError(std::string_view cause, int64_t line = 0) const;

  // The file's name for messages.
  const std::string& name() const { return name_; }
  // The bytes read so far, before decompression.
  uint64_t bytes_read() const { return bytes_read_; }

 private:
  TextFile(std::string name, FileDescriptor file, std::string encoding);

  absl::Status WaitForInput(Deadline deadline) const;
  // The three stages. Each appends at least a byte, or returns false at the end.
  absl::StatusOr<bool> AppendRaw(std::string& bytes, Deadline deadline);
  absl::StatusOr<bool> AppendDecompressed(std::string& bytes, Deadline deadline);
  absl::StatusOr<bool> AppendDecoded(std::string& text, Deadline deadline);
  absl::Status ChooseDecompressor(Deadline deadline);
  absl::Status ChooseTranscoder(Deadline deadline);

  std::string name_;
  FileDescriptor file_;
  std::string encoding_;
  bool may_block_ = true;
  uint64_t bytes_read_ = 0;

  // The output of each stage that the next has not consumed yet.
  std::string raw_;
  std::string decompressed_;
  std::string decoded_;

  bool decompressor_chosen_ = false;
  bool transcoder_chosen_ = false;
  std::unique_ptr<Decompressor> decompressor_;  // Null if the file is not compressed.
  std::unique_ptr<Transcoder> transcoder_;      // Null for UTF-8.
};

}  // namespace fieldstone::indexer
