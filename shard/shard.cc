#include "shard/shard.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/call_deadline.h"
#include "common/base/hash.h"
#include "common/base/status_macros.h"
#include "common/scoring/doc_freq_table.h"
#include "common/shard_api/high_water_mark.h"
#include "common/shard_api/wire_conversion.h"
#include "common/text/analyzer_version.h"
#include "shard/index/change_feed.h"
#include "shard/shard_state.h"
#include "spdlog/spdlog.h"

namespace fieldstone::shard {

absl::StatusOr<std::unique_ptr<Shard>> Shard::Open(const std::filesystem::path& directory,
                                                   Resources& resources,
                                                   const ShardOptions& options,
                                                   const std::string& log_topic) {
  ASSIGN_OR_RETURN(auto database, Database::Open(directory, resources, options.env));
  if (!database->data_loss().empty()) {
    if (!log_topic.empty()) {
      return absl::DataLossError(absl::StrCat(directory.string(), ": ", database->data_loss(),
                                              "; empty the directory to rebuild it from Kafka"));
    }
    spdlog::error("{}: {}", directory.string(),
                  std::string(LostWritesError(database->data_loss()).message()));
  }
  auto state =
      std::make_unique<ShardState>(std::move(database), resources, options, !log_topic.empty());
  RETURN_IF_ERROR(state->Open(log_topic));
  return std::unique_ptr<Shard>(new Shard(std::move(state)));
}

Shard::Shard(std::unique_ptr<ShardState> state) : state_(std::move(state)) {}

Shard::~Shard() { state_->Close(); }

v1::DescribeResponse Shard::Describe() const {
  v1::DescribeResponse response;
  response.set_shard_uid(state_->collections.shard_uid());
  response.set_analyzer_version(GetAnalyzerVersion());
  *response.mutable_catalog() = state_->collections.catalog();
  if (state_->peer_marks) *response.mutable_marks() = state_->GetMarkState();
  return response;
}

v1::ExchangeMarksResponse Shard::ExchangeMarks(const v1::ExchangeMarksRequest& request) {
  v1::ExchangeMarksResponse response;
  if (!state_->peer_marks) return response;
  if (request.shard_uid() == state_->collections.shard_uid()) state_->GetMarkStore().Apply(request);
  *response.mutable_state() = state_->GetMarkState();
  return response;
}

absl::Status Shard::StoreCatalog(const v1::StoreCatalogRequest& request) {
  // A broker's catalog reads queue behind this call, so it must not block on a stalled disk.
  const CallDeadlineScope interruptible(GetCallDeadline());
  return state_->catalog_writer.Run(
      [this, request] { return state_->collections.StoreCatalog(request); });
}

absl::StatusOr<v1::WriteResponse> Shard::Write(const v1::WriteRequest& request) {
  const auto write = [&](Collection& collection) { return collection.Write(request); };
  return request.mutations().empty() && request.idempotency_records().empty()
             ? state_->WithCollection(request.target(), write)
             : state_->WithWritableCollection(request.target(), write);
}

absl::StatusOr<v1::DeleteWhereResponse> Shard::DeleteWhere(const v1::DeleteWhereRequest& request) {
  return state_->DeleteWhere(request, &Collection::Write);
}

absl::StatusOr<v1::GetResponse> Shard::Get(const v1::GetRequest& request) const {
  v1::GetResponse response;
  ASSIGN_OR_RETURN(*response.mutable_document(),
                   state_->WithCollection(request.target(), [&](const Collection& collection) {
                     return collection.Get(request.id());
                   }));
  return response;
}

absl::Status Shard::Dump(const v1::DumpRequest& request,
                         const std::function<absl::Status(v1::DumpResponse&)>& send) const {
  ASSIGN_OR_RETURN(const auto documents,
                   state_->WithCollection(request.target(), [](const Collection& collection) {
                     return absl::StatusOr<std::shared_ptr<const DocumentSnapshot>>(
                         collection.TakeDocumentSnapshot());
                   }));
  // Outside WithCollection(), so that a slow reader does not delay dropping the collection.
  return DumpDocuments(*documents, request, send);
}

absl::StatusOr<v1::ReadChangesResponse> Shard::ReadChanges(
    const v1::ReadChangesRequest& request) const {
  return state_->WithCollection(
      request.target(),
      [&](const Collection& collection) -> absl::StatusOr<v1::ReadChangesResponse> {
        const std::shared_ptr<const DocumentSnapshot> documents = collection.TakeDocumentSnapshot();
        // The reader must not see writes that a crash could lose.
        RETURN_IF_ERROR(state_->database->SyncInterruptibly());
        return shard::ReadChanges(*documents, request.from());
      });
}

absl::StatusOr<v1::CheckResponse> Shard::Check(const v1::CheckRequest& request) {
  v1::CheckResponse response;
  ASSIGN_OR_RETURN(*response.mutable_report(),
                   state_->WithCollection(request.target(), [&](Collection& collection) {
                     return collection.Check(request.rebuild());
                   }));
  return response;
}

absl::StatusOr<v1::CountTermsResponse> Shard::CountTerms(
    const v1::CountTermsRequest& request, const std::function<bool()>& cancelled) const {
  constexpr size_t kTermsBetweenChecks = 1 << 16;
  ASSIGN_OR_RETURN(const auto snapshot,
                   state_->WithCollection(request.target(), [](Collection& collection) {
                     collection.EnableDfHistory();
                     return absl::StatusOr<std::shared_ptr<const Snapshot>>(collection.Acquire());
                   }));
  DocFreqTable::Builder builder(request.max_terms());
  size_t term_count = 0;
  RETURN_IF_ERROR(snapshot->ForEachTerm([&](std::string_view term, uint64_t df) {
    builder.Add(StableHash(term), df);
    return ++term_count % kTermsBetweenChecks != 0 || !cancelled();
  }));
  const DocFreqTable table = std::move(builder).Finish();
  v1::CountTermsResponse response;
  response.set_generation(snapshot->generation());
  PackTotals(snapshot->totals(), *response.mutable_totals());
  response.mutable_slots()->Add(table.slots().begin(), table.slots().end());
  return response;
}

absl::Status Shard::Compact(const v1::CompactRequest& request) {
  RETURN_IF_ERROR(CheckDiskResponsive());
  const CollectionSet& collections = state_->collections;
  RETURN_IF_ERROR(collections.WithCollection(request.target(), &Collection::Quiesce));
  collections.RenewSnapshots();
  return state_->maintenance.CompactCollection(request.target().collection_id(), [&] {
    RETURN_IF_ERROR(collections.WithCollection(request.target(), &Collection::Compact));
    collections.RenewSnapshots();
    return state_->segment_store.RemoveDiscarded();
  });
}

v1::GetShardStatsResponse Shard::GetShardStats() const {
  v1::GetShardStatsResponse response;
  state_->collections.ForEach([&response](uint64_t /*id*/, const Collection& collection) {
    *response.add_collections() = collection.GetStats();
  });
  absl::Status write_error = CheckDiskResponsive();
  // Listing the directory of a stalled disk could block too.
  response.set_disk_bytes(write_error.ok() ? state_->disk_usage.GetBytes()
                                           : state_->disk_usage.last_bytes());
  write_error.Update(state_->database->write_error());
  response.set_write_error(std::string(write_error.message()));
  return response;
}

absl::Status Shard::CheckDiskResponsive() const {
  return state_->database->disk_monitor().CheckResponsive();
}

absl::StatusOr<std::shared_ptr<const Snapshot>> Shard::Acquire(
    const v1::Target& target, std::optional<uint64_t> lease) const {
  return state_->collections.Acquire(target, lease);
}

BackupSource& Shard::backup_source() { return state_->backup_leases; }

void Shard::StopMerging() {
  state_->collections.ForEach([](uint64_t /*id*/, Collection& collection) { collection.Stop(); });
  state_->maintenance.CancelManualCompactions();
}

}  // namespace fieldstone::shard
