#include "indexer/loader/external_sorter.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <functional>
#include <queue>
#include <system_error>
#include <utility>

#include "absl/status/statusor.h"
#include "common/base/status_macros.h"

namespace fieldstone::indexer {
namespace {

// In a run, each entry follows its size.
using EntrySize = uint32_t;
constexpr size_t kEntryOverheadBytes = 64;
constexpr size_t kBufferBytes = size_t{64} << 10;

absl::Status MakeTempFileError(std::error_code error = GetLastSystemError()) {
  return absl::FailedPreconditionError("cannot use a temporary file (see TMPDIR): " +
                                       error.message());
}

absl::StatusOr<FileDescriptor> OpenUnlinkedFile() {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "fieldstone-XXXXXX";
  if (error) return MakeTempFileError(error);
  FileDescriptor file(mkstemp(path.data()));
  if (!file.valid()) return MakeTempFileError();
  unlink(path.c_str());
  return file;
}

absl::Status WriteAndClear(const FileDescriptor& file, std::string& bytes) {
  const std::error_code error = file.Append(bytes);
  bytes.clear();
  return error ? MakeTempFileError(error) : absl::OkStatus();
}

class RunReader {
 public:
  RunReader(int file, uint64_t begin, uint64_t end)
      : file_(file), file_offset_(begin), end_offset_(end) {}

  bool done() const { return file_offset_ == end_offset_ && buffer_offset_ == buffer_.size(); }

  absl::StatusOr<std::string> Next() {
    EntrySize size = 0;
    RETURN_IF_ERROR(EnsureBuffered(sizeof(size)));
    std::memcpy(&size,
                buffer_.data() + std::exchange(buffer_offset_, buffer_offset_ + sizeof(size)),
                sizeof(size));
    RETURN_IF_ERROR(EnsureBuffered(size));
    return buffer_.substr(std::exchange(buffer_offset_, buffer_offset_ + size), size);
  }

 private:
  absl::Status EnsureBuffered(size_t bytes) {
    if (buffer_.size() - buffer_offset_ >= bytes) return absl::OkStatus();
    buffer_.erase(0, std::exchange(buffer_offset_, 0));
    const size_t buffered_size = buffer_.size();
    const size_t read_size =
        std::min<uint64_t>(std::max(bytes, kBufferBytes), end_offset_ - file_offset_);
    buffer_.resize(buffered_size + read_size);
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(file_, buffer_.data() + buffered_size, read_size, file_offset_));
    file_offset_ += read_size;
    return std::cmp_equal(count, read_size) ? absl::OkStatus() : MakeTempFileError();
  }

  int file_;
  uint64_t file_offset_;
  uint64_t end_offset_;
  std::string buffer_;
  size_t buffer_offset_ = 0;
};

}  // namespace

absl::Status ExternalSorter::Add(std::string entry) {
  buffered_bytes_ += kEntryOverheadBytes + entry.capacity();
  entries_.push_back(std::move(entry));
  return buffered_bytes_ > memory_bytes_ ? Spill() : absl::OkStatus();
}

absl::Status ExternalSorter::Spill() {
  if (!file_.valid()) {
    ASSIGN_OR_RETURN(file_, OpenUnlinkedFile());
  }
  std::ranges::sort(entries_);
  uint64_t end = run_offsets_.back();
  std::string buffer;
  for (const std::string& entry : entries_) {
    const EntrySize size = entry.size();
    buffer.append(reinterpret_cast<const char*>(&size), sizeof(size)).append(entry);
    end += sizeof(size) + size;
    if (buffer.size() >= kBufferBytes) RETURN_IF_ERROR(WriteAndClear(file_, buffer));
  }
  run_offsets_.push_back(end);
  entries_.clear();
  buffered_bytes_ = 0;
  return WriteAndClear(file_, buffer);
}

absl::Status ExternalSorter::VisitSorted(
    absl::FunctionRef<absl::Status(const std::string&)> visit) {
  if (!file_.valid()) {
    std::ranges::sort(entries_);
    for (const std::string& entry : entries_) RETURN_IF_ERROR(visit(entry));
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(Spill());
  using Head = std::pair<std::string, size_t>;  // The next entry of a run, and the run's number.
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  std::vector<RunReader> runs;
  const auto advance = [&](size_t run) -> absl::Status {
    if (runs[run].done()) return absl::OkStatus();
    ASSIGN_OR_RETURN(std::string entry, runs[run].Next());
    heads.emplace(std::move(entry), run);
    return absl::OkStatus();
  };
  for (size_t run = 0; run + 1 < run_offsets_.size(); ++run) {
    runs.emplace_back(file_.get(), run_offsets_[run], run_offsets_[run + 1]);
    RETURN_IF_ERROR(advance(run));
  }
  while (!heads.empty()) {
    const size_t run = heads.top().second;
    RETURN_IF_ERROR(visit(heads.top().first));
    heads.pop();
    RETURN_IF_ERROR(advance(run));
  }
  return absl::OkStatus();
}

}  // namespace fieldstone::indexer
