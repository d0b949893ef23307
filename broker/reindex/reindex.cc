#include "broker/reindex/reindex.h"

#include <chrono>
#include <cstdint>
#include <iterator>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "broker/catalog/catalog_edits.h"
#include "broker/catalog/status_report.h"
#include "broker/reindex/collection_copier.h"
#include "broker/reindex/reshard.h"
#include "broker/reindex/retrier.h"
#include "common/api/retry.h"
#include "common/base/error_reason.h"
#include "common/base/status_macros.h"
#include "common/shard_api/catalog.h"

namespace fieldstone::broker {
namespace {

using shard::v1::Catalog;
using shard::v1::CatalogEntry;

constexpr std::chrono::milliseconds kReportInterval{250};
// More writes than a shard receives in one collection's lifetime. Collection ids increase, so a
// successor's versions exceed its source's.
constexpr uint64_t kVersionsPerCollection = uint64_t{1} << 40;

// Copies the synonyms and profiles of `from` to `to`, dropping the profile fields that `to`'s
// schema lacks.
absl::Status InheritSettings(const v1::Collection& from, v1::Collection& to) {
  ASSIGN_OR_RETURN(const Schema schema, Schema::FromProto(to.schema()));
  to.clear_synonyms();
  to.clear_serving_profile();
  if (from.has_synonyms()) *to.mutable_synonyms() = from.synonyms();
  const auto drop_missing_fields = [&schema](v1::Profile& profile) {
    auto& fields = *profile.mutable_fields();
    for (auto field = fields.begin(); field != fields.end();) {
      field = schema.FindField(field->first) ? std::next(field) : fields.erase(field);
    }
  };
  if (from.has_serving_profile())
    drop_missing_fields(*to.mutable_serving_profile() = from.serving_profile());
  *to.mutable_profiles() = from.profiles();
  for (auto& saved : *to.mutable_profiles()) drop_missing_fields(saved.second);
  return ParseSearchSettings(to).status();
}

// One run of ReindexCollection().
class ReindexJob {
 public:
  ReindexJob(Cluster& cluster, const v1::ReindexCollectionRequest& request,
             const ReindexProgressCallback& report)
      : cluster_(cluster), request_(request), report_(report) {}

  absl::Status Run() {
    RETURN_IF_ERROR(CreateSuccessor());
    absl::Status status = CopyAndSwitch();
    if (status.ok()) {
      *progress_.mutable_collection() = result_;
      report_(progress_).IgnoreError();  // It is too late to cancel.
      return status;
    }
    if (absl::IsNotFound(status) || HasReason(status, ErrorReason::kReindexSuperseded)) {
      return MakeSupersededError();
    }
    // Cleanup has a shorter retry timeout than copying, and runs even if the caller has
    // disconnected.
    const absl::Status cleanup_status = Retrying({}, [&] {
      return TryToEditSource([](Catalog& /*catalog*/, CatalogEntry& source) {
        AbandonReindex(source);
        return absl::OkStatus();
      });
    });
    if (cleanup_status.ok()) return status;
    return WithMessage(
        status, absl::StrCat(status.message(),
                             "; then run the command again, or with --cancel to remove the copy"));
  }

 private:
  static absl::Status MakeSupersededError() {
    return MakeErrorWithReason(
        ErrorReason::kReindexSuperseded,
        "the re-indexing was cancelled or taken over by another, or its collection was deleted");
  }

  absl::Status CreateSuccessor() {
    v1::GetStatusRequest status_request;
    status_request.set_collection(ResolveCollectionName(request_.name()));
    ASSIGN_OR_RETURN(const v1::GetStatusResponse status, GetStatus(cluster_, status_request));
    progress_.set_total_documents(status.documents());
    ASSIGN_OR_RETURN(const Schema schema, Schema::FromProto(request_.schema()));
    if (request_.shard_count() < 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("shard_count is ", request_.shard_count(), ": it cannot be negative"));
    }
    if (!request_.destination().empty()) RETURN_IF_ERROR(CheckName(request_.destination()));
    // Checked before shards are added, since adding them is not undone.
    ASSIGN_OR_RETURN(const ClusterViewPtr view, cluster_.catalog.FetchView());
    RETURN_IF_ERROR(CheckDestination(view->catalog));
    RETURN_IF_ERROR(cluster_.shards.EnsureShardCount(request_.shard_count()));

    return cluster_.catalog.Update([&](Catalog& catalog) -> absl::Status {
      ASSIGN_OR_RETURN(CatalogEntry* const source, FindEntry(catalog, request_.name()));
      RETURN_IF_ERROR(CheckDestination(catalog));
      source_id_ = source->id();
      source_shard_count_ = source->collection().shard_count();
      CatalogEntry successor = CreateEntry(catalog);
      successor_id_ = successor.id();
      successor.set_version_floor(successor_id_ * kVersionsPerCollection);
      v1::Collection& copy = *successor.mutable_collection();
      *copy.mutable_schema() =
          request_.has_schema() ? schema.ToProto() : source->collection().schema();
      copy.set_shard_count(request_.shard_count() > 0 ? request_.shard_count()
                                                      : source_shard_count_);
      RETURN_IF_ERROR(InheritSettings(source->collection(), copy));
      RETURN_IF_ERROR(cluster_.catalog.AddShardsToCatalog(catalog, copy.shard_count()));
      AbandonReindex(*source);
      *source->mutable_successor() = std::move(successor);
      return absl::OkStatus();
    });
  }

  absl::Status CheckDestination(const Catalog& catalog) const {
    if (request_.destination().empty()) return absl::OkStatus();
    return CheckNameIsFree(catalog, request_.destination());
  }

  absl::Status CopyAndSwitch() {
    CollectionCopier copier(cluster_, retrier_, source_id_, source_shard_count_, successor_id_);
    RETURN_IF_ERROR(CatchUp(copier));
    // Searches should be no slower after the switch than before it.
    RETURN_IF_ERROR(RunOnSuccessorShards([](ShardClient& shard, const shard::v1::Target& target) {
      shard::v1::CompactRequest compact;
      *compact.mutable_target() = target;
      return shard.Call(compact, kNoDeadline).status();
    }));
    for (bool switched = false; !switched;) {
      // Minimizes the work that remains for the write freeze.
      RETURN_IF_ERROR(CatchUp(copier));
      RETURN_IF_ERROR(RunOnSuccessorShards(&ShardClient::Refresh));
      RETURN_IF_ERROR(CatchUp(copier));
      ASSIGN_OR_RETURN(switched, TryToSwitch(copier));
    }
    return absl::OkStatus();
  }

  absl::Status CatchUp(CollectionCopier& copier) {
    for (bool caught_up = false; !caught_up;) {
      ASSIGN_OR_RETURN(caught_up, copier.CopyChanges(Clock::now() + kReportInterval));
      progress_.set_copied_documents(static_cast<double>(copier.copied_count()));
      RETURN_IF_ERROR(report_(progress_));
    }
    return absl::OkStatus();
  }

  // Returns false if a blocked write timed out and cancelled the write freeze.
  absl::StatusOr<bool> TryToSwitch(CollectionCopier& copier) {
    uint64_t freeze_revision = 0;
    RETURN_IF_ERROR(EditSource([&](Catalog& catalog, CatalogEntry& source) {
      source.set_freeze_revision(freeze_revision = catalog.revision());
      return absl::OkStatus();
    }));
    // A shard that has stored the freeze revision has no write in progress.
    RETURN_IF_ERROR(copier.CopyChanges(kNoDeadline, freeze_revision).status());
    RETURN_IF_ERROR(RunOnSuccessorShards(&ShardClient::Refresh));
    bool is_still_frozen = false;
    absl::Status switched = EditSource([&](Catalog& catalog, CatalogEntry& source) {
      is_still_frozen = source.freeze_revision() == freeze_revision;
      return is_still_frozen ? SwitchToSuccessor(catalog, source) : absl::OkStatus();
    });
    // An attempt whose response was lost may have committed the switch.
    if (is_still_frozen && HasReason(switched, ErrorReason::kReindexSuperseded)) {
      ASSIGN_OR_RETURN(const ClusterViewPtr view, cluster_.catalog.FetchView());
      if (view->FindCollectionById(successor_id_) == nullptr) return switched;
    } else {
      RETURN_IF_ERROR(switched);
    }
    progress_.set_copied_documents(static_cast<double>(copier.copied_count()));
    return is_still_frozen;
  }

  absl::Status SwitchToSuccessor(Catalog& catalog, CatalogEntry& source) {
    RETURN_IF_ERROR(CheckDestination(catalog));
    CatalogEntry successor = source.successor();
    v1::Collection& copy = *successor.mutable_collection();
    RETURN_IF_ERROR(InheritSettings(source.collection(), copy));
    if (request_.destination().empty()) {
      copy.set_name(source.collection().name());
      *copy.mutable_aliases() = source.collection().aliases();
      result_ = copy;
      source = std::move(successor);
      return absl::OkStatus();
    }
    copy.set_name(request_.destination());
    const std::string& requested_name = ResolveCollectionName(request_.name());
    if (FindEntry(catalog, requested_name).value_or(nullptr) == &source &&
        RemoveAlias(catalog, requested_name)) {
      AddAlias(copy, requested_name);
    }
    AbandonReindex(source);
    result_ = copy;
    InsertEntry(catalog, std::move(successor));
    return absl::OkStatus();
  }

  using SourceEdit = std::function<absl::Status(Catalog&, CatalogEntry& source)>;

  // Applies `edit` to the catalog, unless the source no longer has this job's successor.
  absl::Status TryToEditSource(const SourceEdit& edit) {
    return cluster_.catalog.Update([&](Catalog& catalog) {
      CatalogEntry* const source = FindEntry(catalog, source_id_);
      if (source == nullptr || source->successor().id() != successor_id_)
        return MakeSupersededError();
      return edit(catalog, *source);
    });
  }

  absl::Status EditSource(const SourceEdit& edit) {
    return retrier_.Run([&] { return TryToEditSource(edit); });
  }

  absl::Status RunOnSuccessorShards(
      const std::function<absl::Status(ShardClient&, const shard::v1::Target&)>& call) {
    const auto call_shard = [&](int shard, const shard::v1::Target& target) {
      return call(cluster_.shards.client(shard), target);
    };
    const auto operation = [&](const ClusterView& view, const ClusterView::Collection& successor) {
      return cluster_.fan_out.RunOnCollection(view, successor, call_shard);
    };
    return retrier_.Run([&] { return cluster_.catalog.WithCollection(successor_id_, operation); });
  }

  Cluster& cluster_;
  const v1::ReindexCollectionRequest& request_;
  const ReindexProgressCallback& report_;
  uint64_t source_id_ = 0;
  int source_shard_count_ = 0;
  uint64_t successor_id_ = 0;
  v1::Collection result_;
  v1::ReindexCollectionResponse progress_;
  Retrier retrier_{[this] { return report_(progress_); }};
};

}  // namespace

absl::Status ReindexCollection(Cluster& cluster, const v1::ReindexCollectionRequest& request,
                               const ReindexProgressCallback& report) {
  if (request.name() == kWholeDeployment) return Reshard(cluster, request, report);
  if (!request.cancel()) return ReindexJob(cluster, request, report).Run();
  v1::ReindexCollectionResponse response;
  RETURN_IF_ERROR(cluster.catalog.Update([&](Catalog& catalog) -> absl::Status {
    ASSIGN_OR_RETURN(CatalogEntry* const source, FindEntry(catalog, request.name()));
    AbandonReindex(*source);
    *response.mutable_collection() = source->collection();
    return absl::OkStatus();
  }));
  return report(response);
}

}  // namespace fieldstone::broker
