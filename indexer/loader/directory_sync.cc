#include "indexer/loader/directory_sync.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "common/base/hash.h"
#include "common/base/status_macros.h"
#include "indexer/formats/text_file.h"

namespace fieldstone::indexer {
namespace {

uint64_t HashOrigin(const Origin& origin) {
  const auto [source, file, id_prefix] = origin.Redact();
  return StableHash(source + '\0' + file + '\0' + id_prefix);
}

}  // namespace

absl::Status DirectorySync::Begin(std::span<const Scan> scans, const Destination& destination) {
  scans_ = scans;
  destination_ = &destination;
  for (size_t index = 0; index < scans.size(); ++index) {
    const Scan& scan = scans[index];
    if (!scan.is_directory && scan.files.empty()) continue;
    scan_indexes_.emplace(HashOrigin(scan.is_directory ? scan.origin : scan.files[0].origin),
                          index);
  }
  const auto count = [&](const StoredDocument& document) {
    if (const std::optional<Origin> origin = Origin::ReadFrom(document.content)) {
      for (const size_t index : FindScans(*origin)) ++initial_counts_[index];
    }
    return absl::OkStatus();
  };
  return destination.ScanDocuments(
      {kOriginKey}, [&] { initial_counts_.assign(scans.size(), 0); }, count);
}

void DirectorySync::KeepId(const std::string& id) { kept_id_hashes_.insert(StableHash(id)); }

void DirectorySync::MarkRead(const Origin& origin) { read_file_hashes_.insert(HashOrigin(origin)); }

std::vector<size_t> DirectorySync::FindScans(const Origin& origin) const {
  std::vector<size_t> indexes;
  for (const uint64_t hash :
       {HashOrigin(origin), HashOrigin({.source = origin.source, .id_prefix = origin.id_prefix})}) {
    const auto scan = scan_indexes_.find(hash);
    if (scan != scan_indexes_.end()) indexes.push_back(scan->second);
  }
  return indexes;
}

absl::StatusOr<DirectorySync::Plan> DirectorySync::PlanDeletions() const {
  Plan plan;
  std::vector<int64_t> stale_counts;
  const auto reset = [&] {
    plan.deletions.clear();
    stale_counts.assign(scans_.size(), 0);
  };
  const auto visit = [&](const StoredDocument& document) {
    if (kept_id_hashes_.contains(StableHash(document.id))) return absl::OkStatus();
    const std::optional<Origin> origin = Origin::ReadFrom(document.content);
    if (!origin) return absl::OkStatus();
    const std::vector<size_t> indexes = FindScans(*origin);
    const auto is_missing = [&](size_t index) { return scans_[index].IsFileMissing(origin->file); };
    if (read_file_hashes_.contains(HashOrigin(*origin)) ||
        std::ranges::any_of(indexes, is_missing)) {
      plan.deletions.push_back({document.id, document.version});
      for (const size_t index : indexes) ++stale_counts[index];
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(destination_->ScanDocuments({kOriginKey}, reset, visit));

  for (size_t index = 0; index < scans_.size() && plan.mass_deletion.empty(); ++index) {
    if (2 * stale_counts[index] <= initial_counts_[index]) continue;
    const std::string& path = scans_[index].path;
    plan.mass_deletion =
        absl::StrCat(stale_counts[index], " of the ", initial_counts_[index], " documents of ",
                     path == kStandardInput ? "standard input" : path);
  }
  return plan;
}

}  // namespace fieldstone::indexer
