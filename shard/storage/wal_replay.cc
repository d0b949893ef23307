#include "shard/storage/wal_replay.h"

#include <algorithm>
#include <system_error>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "rocksdb/write_batch.h"
#include "shard/storage/database_options.h"
#include "shard/storage/keys.h"

namespace fieldstone::shard {
namespace {

class WritePositionFinder final : public rocksdb::WriteBatch::Handler {
 public:
  using Slice = rocksdb::Slice;

  rocksdb::Status PutCF(uint32_t family, const Slice& key, const Slice& value) override {
    if (family == kStateFamily && key == key_ && value.size() == sizeof(uint64_t)) {
      position = keys::DecodeSuffix(value.ToStringView());
    }
    return {};
  }
  rocksdb::Status DeleteCF(uint32_t /*family*/, const Slice& /*key*/) override { return {}; }
  rocksdb::Status DeleteRangeCF(uint32_t /*family*/, const Slice& /*first*/,
                                const Slice& /*end*/) override {
    return {};
  }

  std::optional<uint64_t> position;

 private:
  const std::string key_ = keys::WritePosition();
};

// Where a record of `size` bytes ends, if it is appended to a log at `offset`. RocksDB splits it
// into fragments, each with a header, that do not cross the end of a block.
uint64_t GetWalRecordEnd(uint64_t offset, uint64_t size) {
  constexpr uint64_t kBlockBytes = 32768;
  constexpr uint64_t kHeaderBytes = 7;
  while (size > 0) {
    const uint64_t block_remainder = kBlockBytes - (offset % kBlockBytes);
    const uint64_t fragment =
        block_remainder > kHeaderBytes ? std::min(size, block_remainder - kHeaderBytes) : 0;
    offset += std::min(block_remainder, kHeaderBytes + fragment);
    size -= fragment;
  }
  return offset;
}

}  // namespace

rocksdb::WalFilter::WalProcessingOption WalRecordFilter::LogRecordFound(
    unsigned long long log_number, const std::string& /*file_name*/,
    const rocksdb::WriteBatch& batch, rocksdb::WriteBatch* /*new_batch*/, bool* /*batch_changed*/) {
  if (log_number != current_.log_number) current_ = {.log_number = log_number};
  ++current_.index;
  return FilterRecord(current_, batch);
}

WalScanner::Prefix WalScanner::GetPrefix(uint64_t table_position) const {
  if (first_position_ > table_position + 1) return {.position = table_position};
  // Records without a position may lie on either side of the gap.
  if (has_gap_) return last_write_;
  return {.position = std::max(table_position, last_write_.position), .last_record = last_record_};
}

absl::Status WalScanner::TruncateWals(const std::filesystem::path& database) const {
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator(database, error)) {
    uint64_t number = 0;
    if (file.path().extension() != ".log" ||
        !absl::SimpleAtoi(file.path().stem().string(), &number) ||
        number < last_record_.log_number) {
      continue;
    }
    std::filesystem::resize_file(file, number == last_record_.log_number ? end_offset_ : 0, error);
    if (error) break;
  }
  if (!error) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("cannot truncate the write-ahead logs in ",
                                          database.string(), ": ", error.message()));
}

rocksdb::WalFilter::WalProcessingOption WalScanner::FilterRecord(WalRecordId id,
                                                                 const rocksdb::WriteBatch& batch) {
  WritePositionFinder finder;
  batch.Iterate(&finder).PermitUncheckedError();
  if (finder.position) {
    if (first_position_ && *finder.position != last_write_.position + 1) {
      has_gap_ = true;
      return WalProcessingOption::kStopReplay;
    }
    if (!first_position_) first_position_ = finder.position;
    last_write_ = {.position = *finder.position, .last_record = id};
  }
  end_offset_ = GetWalRecordEnd(id.index == 1 ? 0 : end_offset_, batch.GetDataSize());
  last_record_ = id;
  return apply_records_ ? WalProcessingOption::kContinueProcessing
                        : WalProcessingOption::kIgnoreCurrentRecord;
}

rocksdb::WalFilter::WalProcessingOption WalLimiter::FilterRecord(
    WalRecordId id, const rocksdb::WriteBatch& /*batch*/) {
  return id <= last_record_ ? WalProcessingOption::kContinueProcessing
                            : WalProcessingOption::kStopReplay;
}

}  // namespace fieldstone::shard
