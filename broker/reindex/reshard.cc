#include "broker/reindex/reshard.h"

#include <google/protobuf/util/message_differencer.h>

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "broker/catalog/catalog_edits.h"
#include "broker/catalog/status_report.h"
#include "common/base/status_macros.h"

namespace fieldstone::broker {
namespace {

using shard::v1::Catalog;
using shard::v1::CatalogEntry;

// Returns whether `entry` has a successor that resharding could have created, and so may replace.
bool IsBeingResharded(const CatalogEntry& entry) {
  const v1::Collection& copy = entry.successor().collection();
  return entry.has_successor() && copy.shard_count() != entry.collection().shard_count() &&
         google::protobuf::util::MessageDifferencer::Equals(copy.schema(),
                                                            entry.collection().schema());
}

absl::Status AbandonReshardSuccessors(Catalog& catalog) {
  for (CatalogEntry& entry : *catalog.mutable_collections()) {
    if (IsBeingResharded(entry)) AbandonReindex(entry);
  }
  return absl::OkStatus();
}

// Returns the names of the collections whose shard count is not `shard_count`, or
// FAILED_PRECONDITION if another re-indexing conflicts.
absl::StatusOr<std::vector<std::string>> FindCollectionsToMove(const Catalog& catalog,
                                                               int shard_count) {
  std::vector<std::string> names;
  for (const CatalogEntry& entry : catalog.collections()) {
    const v1::Collection& collection = entry.collection();
    const bool unmoved = collection.shard_count() != shard_count;
    if (entry.has_successor() &&
        (unmoved || entry.successor().collection().shard_count() != shard_count)) {
      return absl::FailedPreconditionError(absl::StrCat(
          "'", collection.name(),
          "' is being re-indexed: wait for that, or run `fieldstone reindex --cancel --collection ",
          collection.name(), "`"));
    }
    if (unmoved) names.push_back(collection.name());
  }
  return names;
}

// One run of Reshard().
class ReshardJob {
 public:
  ReshardJob(Cluster& cluster, int shard_count, const ReindexProgressCallback& report)
      : cluster_(cluster), shard_count_(shard_count), report_(report) {}

  absl::Status Run() {
    RETURN_IF_ERROR(cluster_.shards.EnsureShardCount(shard_count_));
    // Collections may be created meanwhile, and use the old shards until those leave the catalog.
    while (true) {
      ASSIGN_OR_RETURN(const std::vector<std::string> unmoved, ResizeCatalog());
      if (unmoved.empty()) return absl::OkStatus();
      RETURN_IF_ERROR(CountDocuments(unmoved));
      for (const std::string& name : unmoved) RETURN_IF_ERROR(MoveCollection(name));
    }
  }

 private:
  // Adds or removes the catalog's shards as far as is possible, and returns the collections left to
  // move.
  absl::StatusOr<std::vector<std::string>> ResizeCatalog() {
    std::vector<std::string> unmoved;
    RETURN_IF_ERROR(cluster_.catalog.Update([&](Catalog& catalog) -> absl::Status {
      RETURN_IF_ERROR(AbandonReshardSuccessors(catalog));
      ASSIGN_OR_RETURN(unmoved, FindCollectionsToMove(catalog, shard_count_));
      RETURN_IF_ERROR(cluster_.catalog.AddShardsToCatalog(catalog, shard_count_));
      if (unmoved.empty()) catalog.mutable_shard_uids()->Truncate(shard_count_);
      return absl::OkStatus();
    }));
    return unmoved;
  }

  absl::Status CountDocuments(const std::vector<std::string>& unmoved) {
    ASSIGN_OR_RETURN(const v1::GetStatusResponse status, GetStatus(cluster_, {}));
    // Every shard is needed, so fail now rather than after a minute of retries.
    for (const v1::ShardStatus& shard : status.shards()) {
      if (!shard.error().empty()) return absl::UnavailableError(shard.error());
    }
    for (const v1::CollectionStatus& collection : status.collections()) {
      if (std::ranges::binary_search(unmoved, collection.name()))
        total_document_count_ += collection.documents();
    }
    return absl::OkStatus();
  }

  absl::Status MoveCollection(const std::string& name) {
    v1::ReindexCollectionRequest request;
    request.set_name(name);
    request.set_shard_count(shard_count_);
    const double previously_copied = copied_document_count_;
    absl::Status report_status;
    absl::Status status =
        ReindexCollection(cluster_, request, [&](v1::ReindexCollectionResponse progress) {
          copied_document_count_ =
              previously_copied + std::min(progress.copied_documents(), progress.total_documents());
          progress.set_copied_documents(copied_document_count_);
          progress.set_total_documents(total_document_count_);
          return report_status = report_(progress);
        });
    RETURN_IF_ERROR(report_status);  // A late cancellation still stops the next collection.
    if (!absl::IsNotFound(status) && !absl::IsAborted(status)) return status;
    // A collection that was deleted meanwhile need not move.
    ASSIGN_OR_RETURN(const ClusterViewPtr view, cluster_.catalog.FetchView());
    return view->FindCollection(name) == nullptr ? absl::OkStatus() : status;
  }

  Cluster& cluster_;
  const int shard_count_;
  const ReindexProgressCallback& report_;
  double total_document_count_ = 0;
  double copied_document_count_ = 0;
};

}  // namespace

absl::Status Reshard(Cluster& cluster, const v1::ReindexCollectionRequest& request,
                     const ReindexProgressCallback& report) {
  if (request.cancel()) return cluster.catalog.Update(AbandonReshardSuccessors);
  if (request.shard_count() < 1 || request.has_schema() || !request.destination().empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("with the name '", kWholeDeployment,
                     "', give a shard_count of 1 or more and nothing else; shard_count is ",
                     request.shard_count()));
  }
  return ReshardJob(cluster, request.shard_count(), report).Run();
}

}  // namespace fieldstone::broker
