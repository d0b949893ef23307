#include "tools/backup/generation.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "common/base/checksum.h"
#include "common/base/excerpt.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"

namespace fieldstone::backup {
namespace {

bool IsNumberedName(std::string_view name, std::string_view prefix, std::string_view suffix) {
  constexpr size_t kMaxDigits = 20;
  if (!name.starts_with(prefix)) return false;
  name.remove_prefix(prefix.size());
  const size_t digits = std::min(name.find_first_not_of("0123456789"), name.size());
  return digits > 0 && digits <= kMaxDigits && name.substr(digits) == suffix;
}

absl::Status CheckFileNames(const Generation::Shard& shard) {
  std::set<std::string> names;
  for (const Generation::File& file : shard.files()) {
    const std::string& name = file.name();
    if (!IsTableName(name) && !IsManifestName(name) && !IsNumberedName(name, "", ".log")) {
      return absl::DataLossError(absl::StrCat(
          "it lists ", QuoteExcerpt(name), ", which is not a RocksDB table, log or manifest name"));
    }
    if (!names.insert(name).second) return absl::DataLossError("it lists " + name + " twice");
  }
  const auto manifest_count = std::ranges::count_if(names, IsManifestName);
  if (manifest_count == 1) return absl::OkStatus();
  return absl::DataLossError(
      absl::StrCat("it lists ", manifest_count, " MANIFEST files for a shard, expected 1"));
}

}  // namespace

bool IsTableName(std::string_view name) { return IsNumberedName(name, "", ".sst"); }

bool IsManifestName(std::string_view name) { return IsNumberedName(name, "MANIFEST-", ""); }

absl::Status ValidateFileNames(const Generation& generation) {
  if (generation.shards().empty() || generation.shards_size() > kMaxShards) {
    return absl::DataLossError(
        absl::StrCat("it lists ", generation.shards_size(), " shards, expected 1 to ", kMaxShards));
  }
  for (const Generation::Shard& shard : generation.shards()) RETURN_IF_ERROR(CheckFileNames(shard));
  return absl::OkStatus();
}

absl::StatusOr<std::string> EncodeManifest(const Generation& generation) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(generation, &json, options);
  if (!status.ok()) return absl::InternalError(status.ToString());
  return absl::StrCat(Checksum::Compute(json), "\n", json);
}

absl::StatusOr<Generation> DecodeManifest(std::string_view text) {
  const size_t end = text.find('\n');
  const std::string json(end == std::string_view::npos ? "" : text.substr(end + 1));
  if (text.substr(0, end) != Checksum::Compute(json)) {
    return absl::DataLossError("it does not match its checksum");
  }
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  Generation generation;
  if (!google::protobuf::util::JsonStringToMessage(json, &generation, options).ok()) {
    return absl::DataLossError("it is not a backup's manifest");
  }
  RETURN_IF_ERROR(ValidateFileNames(generation));
  for (const Generation::Shard& shard : generation.shards()) {
    if (shard.storage_format() < 1) {
      return absl::DataLossError(absl::StrCat("a shard's storage format is ",
                                              shard.storage_format(), ", expected at least 1"));
    }
    for (const Generation::File& file : shard.files()) {
      if (Checksum::IsValid(file.checksum())) continue;
      return absl::DataLossError(absl::StrCat(QuoteExcerpt(file.checksum()), " is not a checksum"));
    }
  }
  return generation;
}

uint64_t GetTotalBytes(const Generation& generation) {
  uint64_t bytes = 0;
  for (const Generation::Shard& shard : generation.shards()) {
    for (const Generation::File& file : shard.files()) bytes += file.size_bytes();
  }
  return bytes;
}

}  // namespace fieldstone::backup
