#include "broker/server/broker_server.h"

#include <utility>
#include <vector>

#include "broker/catalog/collection_service.h"
#include "broker/catalog/status_report.h"
#include "broker/documents/document_service.h"
#include "broker/reindex/reindex.h"
#include "broker/search/analyze.h"
#include "broker/server/cluster_backup_client.h"
#include "broker/server/search_call.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"
#include "common/rpc/application.h"
#include "common/rpc/auth/key.h"
#include "common/rpc/service.h"

namespace fieldstone::broker {
namespace {

using rpc::Call;
using enum rpc::Scope;

std::chrono::milliseconds GetCallTimeout(const Call& call) {
  return std::chrono::ceil<std::chrono::milliseconds>(GetSearchTimeout(*call.context));
}

// These adapt a function that implements an RPC to the handler signature of rpc::Service.

template <typename Request, typename Response>
auto MakeHandler(Broker& broker,
                 absl::StatusOr<Response> (Broker::*function)(const Request&,
                                                              std::chrono::milliseconds)) {
  return [&broker, function](const Request& request, Call& call) {
    return (broker.*function)(request, GetCallTimeout(call));
  };
}

template <typename Request, typename Response>
auto MakeHandler(Cluster& cluster, absl::StatusOr<Response> (*function)(Cluster&, const Request&)) {
  return [&cluster, function](const Request& request, Call&) { return function(cluster, request); };
}

template <typename Request, typename Response>
auto MakeHandler(Cluster& cluster,
                 absl::Status (*function)(Cluster&, const Request&, const rpc::Send<Response>&)) {
  return [&cluster, function](const Request& request, const rpc::Send<Response>& send, Call&) {
    return function(cluster, request, send);
  };
}

template <typename Request, typename Response>
auto MakeHandler(Cluster& cluster, absl::StatusOr<Response> (*function)(Cluster&, const Request&,
                                                                        const VisibilityFilter&)) {
  return [&cluster, function](const Request& request, Call& call) {
    return function(cluster, request, [&call](const std::string& name) {
      return !call.key || call.key->AllowsCollection(name);
    });
  };
}

// Shards that re-indexing adds are permanent, so adding them changes the whole deployment.
absl::Status CheckMayAddShards(Cluster& cluster, int shard_count, const Call& call) {
  if (!call.key || !call.key->is_limited()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const ClusterViewPtr view, cluster.catalog.FetchView());
  if (shard_count <= view->catalog.shard_uids_size()) return absl::OkStatus();
  return absl::PermissionDeniedError("the key '" + call.key->name() +
                                     "' is limited to some collections, and may not add shards");
}

// A key that reaches a collection only through an alias must lose access when that alias moves, so
// it may not point another alias at the collection.
absl::Status CheckOwnsTargets(Cluster& cluster, const v1::UpdateAliasesRequest& request,
                              const Call& call) {
  if (!call.key || !call.key->is_limited()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const ClusterViewPtr view, cluster.catalog.FetchView());
  for (const v1::AliasChange& change : request.changes()) {
    const auto* const target =
        change.collection().empty() ? nullptr : view->FindCollection(change.collection());
    if (target == nullptr || call.key->AllowsCollection(target->entry.collection().name()))
      continue;
    return absl::PermissionDeniedError("the key '" + call.key->name() + "' is for the alias '" +
                                       change.collection() + "', and not for what that leads to");
  }
  return absl::OkStatus();
}

void AddSearchMethods(Broker& broker, rpc::Service& service) {
  service.AddUnary("MultiSearch", {kRead, {"searches.collection"}},
                   MakeHandler(broker, &Broker::MultiSearch));
  const rpc::Permission read_search{kRead, {"search.collection"}};
  service.AddUnary("Explain", read_search, MakeHandler(broker, &Broker::Explain));
  service.AddUnary("ExtractFeatures", read_search, MakeHandler(broker, &Broker::ExtractFeatures));
  service.AddUnary("GatherEvidence", read_search, MakeHandler(broker, &Broker::GatherEvidence));
  service.AddUnary("Analyze", {kRead, {"collection"}},
                   [&broker](const v1::AnalyzeRequest& request, Call& call) {
                     return Analyze(broker.cluster(), request, Clock::now() + GetCallTimeout(call));
                   });
}

void AddDocumentMethods(Cluster& cluster, rpc::Service& service) {
  const rpc::Permission read{kRead, {"collection"}};
  const rpc::Permission write{kWrite, {"collection"}};
  service.AddUnary("UpsertDocuments", write,
                   [&cluster](const v1::UpsertDocumentsRequest& request, Call&) {
                     return UpsertDocuments(cluster, v1::UpsertDocumentsRequest(request));
                   });
  // While one batch is written, the event loops go on receiving the next into the stream's window.
  service.AddBidiStream("StreamUpsertDocuments", {kWrite, {"batch.collection"}},
                        [&cluster](v1::StreamUpsertDocumentsRequest& request,
                                   Call&) -> absl::StatusOr<v1::StreamUpsertDocumentsResponse> {
                          v1::StreamUpsertDocumentsResponse response;
                          ASSIGN_OR_RETURN(
                              *response.mutable_batch(),
                              UpsertDocuments(cluster, std::move(*request.mutable_batch())));
                          return response;
                        });
  service.AddUnary("UpdateDocuments", write,
                   [&cluster](const v1::UpdateDocumentsRequest& request, Call&) {
                     return UpdateDocuments(cluster, request);
                   });
  service.AddUnary("DeleteDocuments", write, MakeHandler(cluster, DeleteDocuments));
  service.AddUnary("DeleteByFilter", write, MakeHandler(cluster, DeleteByFilter));
  if (cluster.shards.has_remote_shards()) {
    service.AddUnary("GetDocument", read, MakeHandler(cluster, GetDocument));
  } else {
    service.AddDirectUnary("GetDocument", read, MakeHandler(cluster, GetDocument));
  }
  service.AddServerStream("DumpDocuments", read, MakeHandler(cluster, DumpDocuments));
}

void AddCollectionMethods(Cluster& cluster, rpc::Service& service) {
  const rpc::Permission admin{kAdmin, {"name"}};
  service.AddUnary("GetCollection", {kRead, {"name"}}, MakeHandler(cluster, GetCollection));
  service.AddUnary("ListCollections", {.scope = kRead, .filters_by_key = true},
                   MakeHandler(cluster, ListCollections));
  // kWrite suffices, since a first write also creates its collection.
  service.AddUnary("CreateCollection", {kWrite, {"collection.name"}},
                   MakeHandler(cluster, CreateCollection));
  service.AddUnary("RefreshCollection", {kWrite, {"name"}},
                   MakeHandler(cluster, RefreshCollection));
  service.AddUnary("DeleteCollection", admin, MakeHandler(cluster, DeleteCollection));
  service.AddUnary("UpdateCollection", admin, MakeHandler(cluster, UpdateCollection));
  service.AddUnary("CheckCollection", admin, MakeHandler(cluster, CheckCollection));
  service.AddUnary("CompactCollection", admin, MakeHandler(cluster, CompactCollection));
  service.AddUnary("UpdateAliases", {kAdmin, {"changes.alias", "changes.collection?"}},
                   [&cluster](const v1::UpdateAliasesRequest& request,
                              Call& call) -> absl::StatusOr<v1::UpdateAliasesResponse> {
                     RETURN_IF_ERROR(CheckOwnsTargets(cluster, request, call));
                     return UpdateAliases(cluster, request);
                   });
  service.AddServerStream(
      "ReindexCollection", {kAdmin, {"name", "destination?"}},
      [&cluster](const v1::ReindexCollectionRequest& request, const ReindexProgressCallback& report,
                 Call& call) {
        RETURN_IF_ERROR(CheckMayAddShards(cluster, request.shard_count(), call));
        return ReindexCollection(cluster, request, report);
      });
}

void AddBackupMethods(ClusterBackupClient& backups, rpc::Service& service) {
  const rpc::Permission admin = {rpc::Scope::kAdmin};
  service.AddUnary("BeginBackup", admin, [&](const v1::BeginBackupRequest& request, rpc::Call&) {
    return backups.BeginBackup(request);
  });
  service.AddServerStream("ReadBackupFile", admin,
                          [&](const v1::ReadBackupFileRequest& request,
                              const rpc::Send<v1::ReadBackupFileResponse>& send,
                              rpc::Call&) { return backups.ReadBackupFile(request, send); });
  service.AddUnary("RenewBackup", admin, [&](const v1::RenewBackupRequest& request, rpc::Call&) {
    return backups.RenewBackup(request);
  });
  service.AddUnary("EndBackup", admin, [&](const v1::EndBackupRequest& request, rpc::Call&) {
    return backups.EndBackup(request);
  });
}

class BrokerApplication final : public rpc::Application {
 public:
  explicit BrokerApplication(Broker& broker)
      : broker_(broker),
        search_method_(search_.AddAsyncMethod<v1::SearchRequest, v1::SearchResponse>(
            "Search", {kRead, {"collection"}})) {
    AddSearchMethods(broker, search_);
    AddDocumentMethods(broker.cluster(), documents_);
    AddCollectionMethods(broker.cluster(), collections_);
    AddBackupMethods(backups_, backup_);
    status_.AddUnary("GetStatus",
                     {.scope = kRead, .collections = {"collection?"}, .filters_by_key = true},
                     MakeHandler(broker.cluster(), GetStatus));
  }

  std::vector<NamedService> GetServices() override {
    std::vector<NamedService> services;
    for (rpc::Service* service : {&search_, &documents_, &collections_, &backup_, &status_}) {
      services.push_back({.name = service->name(), .service = service});
    }
    return services;
  }

  int GetMaxRequestBytes() const override { return kMaxRequestBytes; }

  // With in-process shards, searches are evaluated on the event loops. One core is left for segment
  // builders, fetches and callers: a loop that shares its core stalls for a whole time slice.
  int GetEventLoopCount() const override {
    return broker_.cluster().shards.has_remote_shards() ? Application::GetEventLoopCount()
                                                        : std::max(1, GetAvailableCores() - 1);
  }

  void Accept(std::span<const rpc::ServerLoop> loops) override {
    for (const rpc::ServerLoop& loop : loops)
      AcceptSearches(broker_, search_, search_method_, loop);
  }

  void Interrupt() override {
    const ShardRegistry& shards = broker_.cluster().shards;
    for (const int shard : shards.first_numbers(shards.size())) shards.client(shard).Interrupt();
  }

 private:
  Broker& broker_;
  rpc::Service search_{"fieldstone.v1.SearchService"};
  rpc::Service documents_{"fieldstone.v1.DocumentService"};
  rpc::Service collections_{"fieldstone.v1.CollectionService"};
  ClusterBackupClient backups_{broker_.cluster()};
  rpc::Service backup_{"fieldstone.v1.BackupService"};
  rpc::Service status_{"fieldstone.v1.StatusService"};
  const int search_method_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<rpc::Server>> StartBrokerServer(Broker& broker,
                                                               const rpc::ServerOptions& options) {
  if (options.keys) KeepCollectionsPrivate();
  return rpc::StartServer(std::make_unique<BrokerApplication>(broker), options);
}

}  // namespace fieldstone::broker
