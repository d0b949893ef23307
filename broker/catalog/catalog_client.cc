#include "broker/catalog/catalog_client.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <future>
#include <memory>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "broker/catalog/catalog_edits.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"

namespace fieldstone::broker {
namespace {

// Short, because searches wait for a fetch, and a fetch waits this long for a hung shard.
constexpr std::chrono::seconds kDescribeTimeout{1};
// Storing a catalog syncs the disk, and may drop a collection.
constexpr std::chrono::seconds kStoreCatalogTimeout{10};
// TTL of a cached shard error; after it the shard is probed again.
constexpr std::chrono::milliseconds kStateErrorTtl{500};

absl::Status StoreCatalogOnShard(ShardClient& shard, const shard::v1::Catalog& catalog,
                                 bool exclusive) {
  shard::v1::StoreCatalogRequest request;
  *request.mutable_catalog() = catalog;
  request.set_exclusive(exclusive);
  return shard.Call(request, Clock::now() + kStoreCatalogTimeout).status();
}

// A shard that has lost writes may have changed its catalog since it was rolled back, and no other
// shard must adopt that fork.
void IgnoreCatalogsOfLostShards(std::span<absl::StatusOr<shard::v1::DescribeResponse>> members,
                                std::span<const WriteLoss> losses) {
  bool has_other_catalog = false;
  for (size_t i = 0; i < members.size(); ++i) {
    has_other_catalog |=
        members[i].ok() && losses[i].error.ok() && members[i]->catalog().revision() > 0;
  }
  for (size_t i = 0; has_other_catalog && i < members.size(); ++i) {
    if (!losses[i].error.ok()) members[i]->mutable_catalog()->set_revision(0);
  }
}

}  // namespace

absl::Status CatalogClient::MakeTooManyAttemptsError() {
  return absl::UnavailableError(
      absl::StrCat("the catalog changed during each of ", kMaxAttempts, " attempts: try again"));
}

CatalogClient::CatalogClient(ShardRegistry& shards, const FanOut& fan_out)
    : shards_(shards), fan_out_(fan_out), mark_propagator_(shards, [this] {
        FetchViewAsync([](const absl::StatusOr<ClusterViewPtr>& /*view*/) {});
      }) {}

CatalogClient::~CatalogClient() { mark_propagator_.Stop(); }

absl::Status CatalogClient::AddShardsToCatalog(shard::v1::Catalog& catalog, int shard_count) const {
  if (catalog.shard_uids_size() >= shard_count) return absl::OkStatus();
  std::vector<Description> descriptions;
  DescribeShards(shard_count, descriptions);
  RETURN_IF_ERROR(CheckCanJoin(descriptions, shards_.GetListInfo(shard_count), catalog));
  while (catalog.shard_uids_size() < shard_count) {
    catalog.add_shard_uids(descriptions[catalog.shard_uids_size()]->shard_uid());
  }
  return absl::OkStatus();
}

void CatalogClient::DescribeShards(int shard_count, std::vector<Description>& descriptions) const {
  const std::span<const int> missing =
      shards_.first_numbers(shard_count).subspan(descriptions.size());
  descriptions.resize(shard_count);
  const Deadline deadline = Clock::now() + kDescribeTimeout;
  fan_out_.ForEach(missing,
                   [&](int number) { descriptions[number] = DescribeShard(number, deadline); });
}

CatalogClient::Description CatalogClient::DescribeShard(int number, Deadline deadline) const {
  Description description =
      number < shards_.listed_count()
          ? shards_.client(number).Call(shard::v1::DescribeRequest(), deadline)
          : absl::UnavailableError("it has no address");
  if (description.ok()) return description;
  return shards_.AnnotateWithShard(number, description.status());
}

std::vector<WriteLoss> CatalogClient::ConfirmWriteLosses(std::span<Description> members) const {
  const shard::v1::MarkTable marks = mark_propagator_.GetMarks();
  std::vector<WriteLoss> losses = FindWriteLosses(members, marks);
  std::vector<int> suspects;
  for (const int number : shards_.first_numbers(static_cast<int>(members.size()))) {
    if (!losses[number].error.ok()) suspects.push_back(number);
  }
  if (suspects.empty()) return losses;
  // A shard may have been described before the peer whose mark or catalog it lacks.
  const Deadline deadline = Clock::now() + kDescribeTimeout;
  fan_out_.ForEach(suspects,
                   [&](int number) { members[number] = DescribeShard(number, deadline); });
  return FindWriteLosses(members, marks);
}

bool CatalogClient::RecordRevision(uint64_t first_shard_uid, uint64_t revision) {
  const MutexLock lock(mutex_);
  if (std::exchange(first_shard_uid_, first_shard_uid) != first_shard_uid) highest_revision_ = 0;
  highest_revision_ = std::max(highest_revision_, revision);
  return highest_revision_ > revision;
}

void CatalogClient::GetCachedView(ClusterViewPtr& view) const {
  if (view.get() == view_address_.load(std::memory_order_relaxed)) return;
  const MutexLock lock(mutex_);
  view = view_;
}

void CatalogClient::FetchViewAsync(ViewCallback done) {
  const MutexLock lock(mutex_);
  pending_callbacks_.push_back(std::move(done));
  if (pending_callbacks_.size() > 1) return;
  fetch_thread_.Submit([this] {
    MutexLock fetch_lock(mutex_);
    const std::vector<ViewCallback> callbacks = std::exchange(pending_callbacks_, {});
    fetch_lock.Unlock();
    const absl::StatusOr<ClusterViewPtr> view = FetchClusterView();
    PublishView(view);
    for (const ViewCallback& callback : callbacks) callback(view);
  });
}

absl::StatusOr<ClusterViewPtr> CatalogClient::FetchView() {
  const auto promise = std::make_shared<std::promise<absl::StatusOr<ClusterViewPtr>>>();
  std::future<absl::StatusOr<ClusterViewPtr>> future = promise->get_future();
  FetchViewAsync(
      [promise](const absl::StatusOr<ClusterViewPtr>& view) { promise->set_value(view); });
  return future.get();
}

void CatalogClient::FetchViewIfStale() {
  ClusterViewPtr view;
  GetCachedView(view);
  if (view == nullptr) return;
  const Description first_shard =
      shards_.client(0).Call(shard::v1::DescribeRequest(), Clock::now() + kDescribeTimeout);
  if (first_shard.ok() && first_shard->catalog().revision() > view->catalog.revision())
    FetchView().IgnoreError();
}

absl::StatusOr<ClusterView> CatalogClient::BuildViewFromShards() {
  std::vector<Description> descriptions;
  // Known spares are skipped, so that a hung spare delays nothing.
  for (int requested_count = member_count_ > 0 ? member_count_ : shards_.listed_count();
       std::ssize(descriptions) < requested_count;) {
    DescribeShards(requested_count, descriptions);
    const std::optional<int> members = CountMembers(descriptions);
    if (members) shards_.EnsureClientsForMembers(*members);
    requested_count = std::min(members.value_or(shards_.listed_count()), shards_.size());
  }
  ShardListInfo list_info = shards_.GetListInfo(static_cast<int>(descriptions.size()));
  // The command line's member count is checked only until a catalog is found: resharding makes it
  // stale.
  if (member_count_ > 0) list_info.declared_member_count = 0;
  ClusterViewPtr previous_view;
  GetCachedView(previous_view);
  const std::span<Description> members =
      std::span(descriptions)
          .first(std::min<size_t>(descriptions.size(),
                                  CountMembers(descriptions).value_or(kMaxShards)));
  const std::vector<WriteLoss> losses = ConfirmWriteLosses(members);
  IgnoreCatalogsOfLostShards(members, losses);
  ASSIGN_OR_RETURN(ClusterView view,
                   ClusterView::Build(descriptions, list_info, previous_view.get()));
  member_count_ = view.catalog.shard_uids_size();
  for (size_t number = 0; number < std::min(losses.size(), view.shards.size()); ++number) {
    view.shards[number].state_error.Update(
        shards_.AnnotateWithShard(static_cast<int>(number), losses[number].error));
  }
  // Before a cluster is formed, the shards have no writes.
  if (!list_info.replicated && member_count_ > 0) {
    mark_propagator_.Track(members, losses);
    if (members[0].ok() && std::ranges::any_of(members.subspan(1), &Description::ok)) {
      compared_incarnation_ = members[0]->marks().incarnation();
    }
  }

  for (int number = shards_.listed_count(); number < member_count_; ++number) {
    view.shards[number].rpc_error = view.shards[number].state_error = absl::UnavailableError(
        absl::StrCat("the cluster has ", member_count_, " shards, but shard ", number,
                     " is not listed ", list_info.source, ": add it"));
  }
  if (const ClusterView::Shard& first_shard = view.shards[0];
      list_info.replicated && first_shard.rpc_error.ok() &&
      RecordRevision(first_shard.uid, view.catalog.revision())) {
    view.staleness_error = absl::UnavailableError(
        "the replicas that answered have yet to read the latest catalog from Kafka: try again");
  }
  return view;
}

absl::StatusOr<ClusterViewPtr> CatalogClient::FetchClusterView() {
  ASSIGN_OR_RETURN(ClusterView view, BuildViewFromShards());
  std::vector<int> lagging;
  for (const int number : shards_.first_numbers(view.catalog.shard_uids_size())) {
    const ClusterView::Shard& state = view.shards[number];
    if (state.rpc_error.ok() && state.state_error.ok() &&
        state.revision < view.catalog.revision()) {
      lagging.push_back(number);
    }
  }
  fan_out_.ForEach(lagging, [&](int number) {
    view.shards[number].state_error = shards_.AnnotateWithShard(
        number, StoreCatalogOnShard(shards_.client(number), view.catalog, /*exclusive=*/false));
    mark_propagator_.NotifyWrite();
  });

  if (std::ranges::any_of(view.shards, [](const auto& state) { return !state.state_error.ok(); })) {
    view.expiry = Clock::now() + kStateErrorTtl;
  }
  return std::make_shared<const ClusterView>(std::move(view));
}

void CatalogClient::PublishView(const absl::StatusOr<ClusterViewPtr>& view) {
  std::vector<std::string> errors;
  if (view.ok()) {
    for (const ClusterView::Shard& state : (*view)->shards) {
      if (!state.state_error.ok()) errors.emplace_back(state.state_error.message());
    }
  } else {
    errors.emplace_back(view.status().message());
  }
  for (const std::string& error : errors) {
    if (std::ranges::find(logged_errors_, error) == logged_errors_.end())
      spdlog::error("{}", error);
  }
  logged_errors_ = std::move(errors);

  const MutexLock lock(mutex_);
  view_ = view.value_or(nullptr);
  view_address_.store(view_.get(), std::memory_order_relaxed);
}

absl::Status CatalogClient::CheckFirstShardCompared(const ClusterView& view) const {
  if (view.catalog.shard_uids_size() < 2 ||
      view.collection_index->incarnations[0] == compared_incarnation_) {
    return absl::OkStatus();
  }
  return absl::UnavailableError(absl::StrCat(
      view.shards[1].rpc_error.message(),
      "; collections can be changed once a second shard is up, to confirm that shard 0 has the "
      "latest catalog"));
}

absl::Status CatalogClient::Update(const std::function<absl::Status(shard::v1::Catalog&)>& edit) {
  const MutexLock lock(update_mutex_);
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    ASSIGN_OR_RETURN(const ClusterViewPtr view, FetchView());
    RETURN_IF_ERROR(view->CheckCatalogIsLatest());
    if (!shards_.client(0).is_replicated()) RETURN_IF_ERROR(CheckFirstShardCompared(*view));
    shard::v1::Catalog catalog = view->catalog;
    const int initial_member_count = shards_.initial_member_count();
    for (const ClusterView::Shard& state : view->shards) {
      if (absl::IsFailedPrecondition(state.state_error)) return state.state_error;
      if (catalog.revision() == 0 && catalog.shard_uids_size() < initial_member_count)
        catalog.add_shard_uids(state.uid);
    }
    catalog.set_revision(catalog.revision() + 1);
    RETURN_IF_ERROR(edit(catalog));
    const auto has_revision = [&view](const ClusterView::Shard& state) {
      return state.revision == view->catalog.revision();
    };
    if (shards_.client(0).is_replicated() || std::ranges::all_of(view->shards, has_revision)) {
      catalog.clear_tombstones();
    }
    RecordLineage(view->catalog, catalog);

    const absl::Status stored = StoreCatalogOnShard(shards_.client(0), catalog, /*exclusive=*/true);
    if (absl::IsAborted(stored)) continue;
    RETURN_IF_ERROR(shards_.AnnotateWithShard(0, stored));
    RecordRevision(catalog.shard_uids(0), catalog.revision());
    // The update is committed. This fetch, or a later one, propagates it to the other shards.
    FetchView().IgnoreError();
    return absl::OkStatus();
  }
  return MakeTooManyAttemptsError();
}

absl::Status CatalogClient::WithCollection(uint64_t id, const CollectionOperation& operation) {
  const absl::Cleanup notifier = [this] { mark_propagator_.NotifyWrite(); };
  ClusterViewPtr view;
  GetCachedView(view);
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    const ClusterView::Collection* collection = view ? view->FindCollectionById(id) : nullptr;
    if (collection != nullptr) {
      if (absl::Status status = operation(*view, *collection); !absl::IsAborted(status))
        return status;
    } else if (attempt > 0) {
      RETURN_IF_ERROR(view->CheckCatalogIsLatest());
      return absl::NotFoundError("the collection has been deleted or re-indexed");
    }
    ASSIGN_OR_RETURN(view, FetchView());
  }
  return MakeTooManyAttemptsError();
}

absl::Status CatalogClient::WithCollection(const std::string& name,
                                           const CollectionOperation& operation,
                                           const std::function<absl::Status()>& create) {
  const absl::Cleanup notifier = [this] { mark_propagator_.NotifyWrite(); };
  ClusterViewPtr view;
  GetCachedView(view);
  const ClusterView::Collection* collection =
      view && view->IsCurrent() ? view->FindCollection(name) : nullptr;
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    if (collection != nullptr) {
      if (absl::Status status = operation(*view, *collection); !absl::IsAborted(status))
        return status;
    }
    ASSIGN_OR_RETURN(view, FetchView());
    collection = view->FindCollection(name);
    if (collection != nullptr) continue;
    if (!create) return view->MakeNotFoundError(name);
    if (absl::Status status = create(); !status.ok() && !absl::IsAlreadyExists(status))
      return status;
  }
  return MakeTooManyAttemptsError();
}

}  // namespace fieldstone::broker
