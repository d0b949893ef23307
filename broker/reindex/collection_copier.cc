#include "broker/reindex/collection_copier.h"

#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "broker/documents/routed_write.h"
#include "common/base/error_reason.h"
#include "common/base/random_id.h"
#include "common/base/status_macros.h"

namespace fieldstone::broker {

absl::Status CollectionCopier::RunWithRetries(uint64_t collection_id,
                                              const CatalogClient::CollectionOperation& operation) {
  return retrier_.Run([&] { return cluster_.catalog.WithCollection(collection_id, operation); });
}

absl::StatusOr<bool> CollectionCopier::CopyChanges(Deadline deadline, uint64_t min_revision) {
  std::vector<absl::StatusOr<bool>> caught_up(cursors_.size(), false);
  cluster_.fan_out.ForEach(cluster_.shards.first_numbers(static_cast<int>(cursors_.size())),
                           [&](int shard) {
                             absl::StatusOr<bool>& done = caught_up[shard];
                             do {
                               done = CopyPage(shard, min_revision);
                             } while (done.ok() && !*done && Clock::now() < deadline);
                           });
  bool all_caught_up = true;
  for (const absl::StatusOr<bool>& done : caught_up) {
    RETURN_IF_ERROR(done.status());
    all_caught_up = all_caught_up && *done;
  }
  return all_caught_up;
}

absl::StatusOr<bool> CollectionCopier::CopyPage(int shard, uint64_t min_revision) {
  shard::v1::ReadChangesRequest read;
  *read.mutable_from() = cursors_[shard];
  absl::StatusOr<shard::v1::ReadChangesResponse> page;
  RETURN_IF_ERROR(RunWithRetries(
      source_id_, [&](const ClusterView& view, const ClusterView::Collection& source) {
        if (view.catalog.revision() < min_revision) {
          return MakeErrorWithReason(
              ErrorReason::kStaleCatalog,
              absl::StrCat("the cached catalog has revision ", view.catalog.revision(),
                           ", expected at least ", min_revision));
        }
        RETURN_IF_ERROR(view.shards[shard].state_error);
        *read.mutable_target() = source.targets[shard];
        page = cluster_.shards.client(shard).Call(read, kNoDeadline);
        return cluster_.shards.AnnotateWithShard(shard, page.status());
      }));
  RETURN_IF_ERROR(WritePage(*page));
  cursors_[shard] = page->next();
  return page->caught_up();
}

absl::Status CollectionCopier::WritePage(shard::v1::ReadChangesResponse& page) {
  shard::v1::WriteRequest base_request;
  // The request id keeps a timed-out attempt from being applied after a later page.
  base_request.set_request_id(GenerateRandomName());
  // Every shard gets the idempotency records, since a client's retry may be routed to any of them.
  base_request.mutable_idempotency_records()->Swap(page.mutable_idempotency_records());
  RoutedWrite::Results results;
  RoutedWrite write(cluster_, std::move(base_request), results);
  for (shard::v1::Mutation& change : *page.mutable_mutations()) {
    shard::v1::Mutation& mutation = write.Add(change.id());
    mutation.set_external_version_only(change.external_version_only());
    if (change.has_external_version()) mutation.set_external_version(change.external_version());
    if (!change.has_json()) continue;
    mutation.set_json(std::move(*change.mutable_json()));
    ++copied_count_;
  }
  RETURN_IF_ERROR(RunWithRetries(successor_id_, std::bind_front(&RoutedWrite::Send, &write)));
  for (const v1::WriteResult& result : results) {
    if (!result.has_error()) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "the document '", result.id(), "' does not fit the new schema (", result.error().message(),
        "): fix or delete it, and try again; the collection is unchanged"));
  }
  return absl::OkStatus();
}

}  // namespace fieldstone::broker
