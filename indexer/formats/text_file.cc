#include "indexer/formats/text_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "indexer/formats/decompressor.h"
#include "indexer/formats/string_util.h"
#include "indexer/formats/transcoder.h"

namespace fieldstone::indexer {
namespace {

// Small enough to stay in the CPU cache until its lines are parsed.
constexpr size_t kChunkBytes = size_t{128} << 10;
constexpr size_t kSignatureBytes = 4;
constexpr std::string_view kBomEncodings[] = {"UTF-8", "UTF-16BE", "UTF-16LE", "UTF-32BE",
                                              "UTF-32LE"};

absl::Status MakeReadError(const std::string& name) {
  return absl::FailedPreconditionError(
      absl::StrCat(name, ": cannot be read: ", std::generic_category().message(errno)));
}

// Moves all of `from` to the end of `to`, and returns whether there was anything.
bool MoveAll(std::string& from, std::string& to) {
  if (from.empty()) return false;
  to += from;
  from.clear();
  return true;
}

bool IsTarArchive(std::string_view start) {
  constexpr size_t kMagicOffset = 257;
  return start.size() > kMagicOffset && start[kMagicOffset - 1] == '\0' &&
         start.substr(kMagicOffset).starts_with("ustar");
}

}  // namespace

absl::StatusOr<TextFile> TextFile::Open(const std::string& path, std::string encoding) {
  const bool is_stdin = path == kStandardInput;
  std::string name = is_stdin ? "<stdin>" : path;
  FileDescriptor descriptor(is_stdin ? dup(STDIN_FILENO)
                                     : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!descriptor.valid() || fstat(descriptor.get(), &status) != 0) return MakeReadError(name);
  TextFile file(std::move(name), std::move(descriptor), std::move(encoding));
  if (S_ISDIR(status.st_mode)) {
    return file.MakeError("is a directory: name the files in it instead");
  }
  file.may_block_ = !S_ISREG(status.st_mode);
  return file;
}

TextFile::TextFile(std::string name, FileDescriptor file, std::string encoding)
    : name_(std::move(name)), file_(std::move(file)), encoding_(std::move(encoding)) {}
TextFile::TextFile(TextFile&&) noexcept = default;
TextFile& TextFile::operator=(TextFile&&) noexcept = default;
TextFile::~TextFile() = default;

absl::StatusOr<bool> TextFile::Append(std::string& text, Deadline deadline) {
  if (MoveAll(decoded_, text)) return true;
  return AppendDecoded(text, deadline);
}

absl::StatusOr<std::string_view> TextFile::PeekMore(Deadline deadline) {
  RETURN_IF_ERROR(AppendDecoded(decoded_, deadline).status());
  return decoded_;
}

absl::Status TextFile::MakeError(std::string_view cause, int64_t line) const {
  return absl::InvalidArgumentError(FormatFileError(name_, line, cause));
}

absl::Status TextFile::WaitForInput(Deadline deadline) const {
  while (true) {
    int wait_ms = -1;
    if (deadline != kNoDeadline) {
      const auto remaining = deadline - Clock::now();
      wait_ms = static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(remaining).count());
      if (wait_ms <= 0) {
        return absl::DeadlineExceededError(absl::StrCat(name_, ": timed out waiting for input"));
      }
    }
    pollfd input{.fd = file_.get(), .events = POLLIN};
    const int ready = poll(&input, 1, wait_ms);
    if (ready > 0) return absl::OkStatus();
    if (ready < 0 && errno != EINTR) return MakeReadError(name_);
  }
}

absl::StatusOr<bool> TextFile::AppendRaw(std::string& bytes, Deadline deadline) {
  if (!file_.valid()) return false;
  if (may_block_) RETURN_IF_ERROR(WaitForInput(deadline));
  const size_t start = bytes.size();
  bytes.resize(start + kChunkBytes);
  const ssize_t count = TEMP_FAILURE_RETRY(read(file_.get(), bytes.data() + start, kChunkBytes));
  bytes.resize(start + std::max<ssize_t>(count, 0));
  if (count < 0) return MakeReadError(name_);
  // A terminal signals EOF only once: another read would block.
  if (count == 0) file_ = FileDescriptor(-1);
  bytes_read_ += count;
  return count > 0;
}

absl::StatusOr<bool> TextFile::AppendDecompressed(std::string& bytes, Deadline deadline) {
  if (!decompressor_chosen_) RETURN_IF_ERROR(ChooseDecompressor(deadline));
  if (!decompressor_) return MoveAll(raw_, bytes) ? true : AppendRaw(bytes, deadline);
  const size_t start = bytes.size();
  while (true) {
    const size_t input_size = raw_.size();
    absl::Status status = decompressor_->Decompress(raw_, kChunkBytes, bytes);
    if (status.ok() && bytes.size() > start) return true;
    if (status.ok() && raw_.size() == input_size) {
      ASSIGN_OR_RETURN(const bool has_more, AppendRaw(raw_, deadline));
      if (!has_more) status = decompressor_->Finish();
      if (!has_more && status.ok()) return false;
    }
    if (!status.ok()) return MakeError(std::string(status.message()));
  }
}

absl::StatusOr<bool> TextFile::AppendDecoded(std::string& text, Deadline deadline) {
  if (!transcoder_chosen_) RETURN_IF_ERROR(ChooseTranscoder(deadline));
  if (!transcoder_) return MoveAll(decompressed_, text) ? true : AppendDecompressed(text, deadline);
  const size_t start = text.size();
  for (bool has_more = true; has_more && text.size() == start; decompressed_.clear()) {
    if (decompressed_.empty()) {
      ASSIGN_OR_RETURN(has_more, AppendDecompressed(decompressed_, deadline));
    }
    if (!transcoder_->Append(decompressed_, !has_more, text)) {
      return MakeError("cannot be decoded: save it as UTF-8");
    }
  }
  return text.size() > start;
}

absl::Status TextFile::ChooseDecompressor(Deadline deadline) {
  while (file_.valid() && raw_.size() < kSignatureBytes) {
    RETURN_IF_ERROR(AppendRaw(raw_, deadline).status());
  }
  absl::StatusOr<std::unique_ptr<Decompressor>> decompressor = Decompressor::Create(raw_);
  if (!decompressor.ok()) return MakeError(std::string(decompressor.status().message()));
  decompressor_ = *std::move(decompressor);
  decompressor_chosen_ = true;
  return absl::OkStatus();
}

absl::Status TextFile::ChooseTranscoder(Deadline deadline) {
  for (bool has_more = true; has_more && decompressed_.size() < kSignatureBytes;) {
    ASSIGN_OR_RETURN(has_more, AppendDecompressed(decompressed_, deadline));
  }
  if (IsTarArchive(decompressed_)) {
    return MakeError("is a tar archive: unpack it, and give the directory");
  }
  const std::string_view signature = std::string_view(decompressed_).substr(0, kSignatureBytes);
  int32_t bom_bytes = 0;
  UErrorCode error = U_ZERO_ERROR;
  const char* bom_encoding = ucnv_detectUnicodeSignature(
      signature.data(), static_cast<int32_t>(signature.size()), &bom_bytes, &error);
  // ICU knows other signatures too, and plain ASCII can begin with that of UTF-7.
  if (bom_encoding != nullptr && std::ranges::count(kBomEncodings, bom_encoding) > 0) {
    encoding_ = bom_encoding;
  } else {
    bom_bytes = 0;
  }
  if (encoding_.empty() && signature.find('\0') != std::string_view::npos) {
    return MakeError("is binary, or UTF-16 without a byte-order mark: save it as UTF-8 text");
  }
  if (!encoding_.empty() && ucnv_compareNames(encoding_.c_str(), "UTF-8") != 0) {
    transcoder_ = std::make_unique<Transcoder>(encoding_);
  }
  decompressed_.erase(0, bom_bytes);
  transcoder_chosen_ = true;
  return absl::OkStatus();
}

}  // namespace fieldstone::indexer
