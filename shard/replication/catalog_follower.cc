#include "shard/replication/catalog_follower.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "shard/replication/verifying_log_reader.h"

namespace fieldstone::replication {

using shard::v1::Catalog;

namespace {

bool SwitchesToSuccessor(const Catalog& before, const Catalog& after) {
  return after.revision() > before.revision() &&
         std::ranges::any_of(after.collections(), [&](const shard::v1::CatalogEntry& entry) {
           return entry.version_floor() > 0 &&
                  std::ranges::count(before.collections(), entry.id(),
                                     &shard::v1::CatalogEntry::id) == 0;
         });
}

}  // namespace

CatalogFollower::CatalogFollower(const Topics& topics, shard::Shard& shard,
                                 const storage::v1::LogPosition& stored,
                                 SwitchCallback before_switch)
    : topics_(topics),
      shard_(shard),
      before_switch_(std::move(before_switch)),
      catalog_(std::make_shared<Catalog>(shard.Describe().catalog())),
      revision_("waiting for a newer catalog from Kafka",
                static_cast<int64_t>(catalog_->revision())) {
  if (stored.has_catalog_checkpoint()) checkpoint_ = stored.catalog_checkpoint();
}

void CatalogFollower::Run(const std::stop_token& stop) {
  RunWithRetries(position_, stop, [&] { return ConsumeTopic(stop); });
}

absl::Status CatalogFollower::ConsumeTopic(const std::stop_token& stop) {
  RETURN_IF_ERROR(CheckNotTruncated());
  RETURN_IF_ERROR(topics_.PrepareTopic(topics_.catalog, IfMissing::kCreate, stop).status());
  ASSIGN_OR_RETURN(const auto reader, VerifyingLogReader::Open(topics_.kafka, topics_.catalog,
                                                               /*offset=*/0, checkpoint()));
  while (!stop.stop_requested()) {
    const absl::StatusOr<std::span<const Record>> next = reader->Next(stop);
    if (absl::IsDataLoss(next.status())) {
      spdlog::error("{}", std::string(next.status().message()));
      truncated_ = true;
      return CheckNotTruncated();
    }
    RETURN_IF_ERROR(next.status());
    const std::span<const Record> records = *next;
    // Each record holds a complete catalog, so only the last matters.
    const auto newest =
        std::ranges::find(records.rbegin(), records.rend(), Record::Kind::kCatalog, &Record::kind);
    if (newest != records.rend() && newest->revision > catalog()->revision()) {
      const std::string_view bytes = newest->value.value_or("");
      Catalog catalog;
      if (!catalog.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
        return absl::DataLossError(absl::StrCat("the catalog at offset ", newest->offset,
                                                " of the Kafka topic ", topics_.catalog,
                                                " is corrupt"));
      }
      RETURN_IF_ERROR(ApplyCatalog(catalog));
    }
    if (records.empty() && !reader->reached_end()) continue;
    const std::optional<storage::v1::LogCheckpoint>& reached = reader->checkpoint();
    {
      const MutexLock lock(mutex_);
      checkpoint_ = reached;
    }
    position_.Advance(reached ? reached->offset() + 1 : 0);
    if (reader->reached_end()) reached_end_ = true;
  }
  return absl::OkStatus();
}

absl::Status CatalogFollower::ApplyCatalog(const Catalog& catalog) {
  RETURN_IF_ERROR(CheckNotTruncated());
  if (std::ranges::count(catalog.shard_uids(), store_.shard_uid()) > 0) {
    if (SwitchesToSuccessor(shard_.Describe().catalog(), catalog))
      RETURN_IF_ERROR(before_switch_(catalog.revision()));
    shard::v1::StoreCatalogRequest request;
    *request.mutable_catalog() = catalog;
    RETURN_IF_ERROR(shard_.StoreCatalog(request));
  }
  const MutexLock lock(mutex_);
  if (catalog.revision() > catalog_->revision()) catalog_ = std::make_shared<Catalog>(catalog);
  revision_.Advance(static_cast<int64_t>(catalog.revision()));
  return absl::OkStatus();
}

absl::Status CatalogFollower::CheckNotTruncated() const {
  return truncated_ ? MakeTruncatedLogError(topics_.catalog) : absl::OkStatus();
}

std::optional<storage::v1::LogCheckpoint> CatalogFollower::checkpoint() const {
  const MutexLock lock(mutex_);
  return checkpoint_;
}

std::shared_ptr<const Catalog> CatalogFollower::catalog() const {
  const MutexLock lock(mutex_);
  return catalog_;
}

}  // namespace fieldstone::replication
