#include "broker/shard_client/replicas/replica_set.h"

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "broker/shard_client/remote/shard_link.h"
#include "broker/shard_client/replicas/replica_catalog.h"
#include "broker/shard_client/replicas/replica_pool.h"
#include "broker/shard_client/replicas/replica_reads.h"
#include "broker/shard_client/replicas/replica_refresh.h"
#include "broker/shard_client/replicas/replica_search.h"
#include "broker/shard_client/replicas/replica_writer.h"
#include "common/base/error_reason.h"
#include "common/base/mutex.h"
#include "common/base/random_id.h"
#include "common/base/status_macros.h"

namespace fieldstone::broker {
namespace {

namespace wire = shard::v1;

constexpr std::chrono::milliseconds kProbeInterval{200};
// The interval and the timeout of the background Describe that reconciles the replicas' catalogs.
constexpr std::chrono::seconds kReconcileInterval{1};

absl::Status OutcomeUnknownError(const char* operation) {
  return absl::UnavailableError(absl::StrCat("the writer failed while the catalog changed, so ",
                                             operation, " may or may not have been made"));
}

class ReplicaSet final : public ShardClient {
 public:
  ReplicaSet(int shard_number, const std::vector<std::string>& addresses) : pool_(shard_number) {
    pool_.SetAddresses(addresses);
  }
  ~ReplicaSet() override { pool_.Interrupt(); }

  void SetAddresses(const std::vector<std::string>& addresses) override {
    pool_.SetAddresses(addresses);
  }

  std::vector<ShardCopy> ListCopies() override {
    const auto replicas = pool_.list();
    std::vector<ShardCopy> copies;
    for (const std::shared_ptr<Replica>& replica : *replicas) {
      ShardCopy& copy = copies.emplace_back(replica->shard().ListCopies().front());
      copy.replica = replica->address();
      copy.is_healthy = replica->CanServe(replica->uid()) &&
                        !replica->IsUnresponsive(Clock::now()) && !replica->log_unreachable() &&
                        !replica->lagging();
    }
    return copies;
  }

  // A constant, because addresses change. The caller of SetAddresses() can name them.
  const std::string& location() const override { return location_; }
  bool is_remote() const override { return true; }
  bool is_replicated() const override { return true; }

  std::unique_ptr<ShardSearch> NewSearch(ShardSearch::Context context) override {
    auto& loop = dynamic_cast<rpc::EventLoop&>(*context.executor);
    const MutexLock lock(mutex_);
    std::shared_ptr<HedgingState> hedging = hedging_[&loop].lock();
    if (!hedging) hedging_[&loop] = hedging = std::make_shared<HedgingState>();
    return std::make_unique<ReplicaSearch>(pool_, loop, std::move(hedging),
                                           std::move(context.on_step_done));
  }

  absl::Status Dump(const wire::DumpRequest& request, const DumpVisitor& visit) override {
    return DumpFromAnyReplica(pool_, request, visit);
  }

  std::vector<ReplicaStats> GetReplicaStats(Deadline deadline) override {
    return CollectReplicaStats(pool_, deadline);
  }

  void Interrupt() override { pool_.Interrupt(); }

 private:
  absl::Status Invoke(const ShardCall& call, Deadline deadline) override {
    return call.Dispatch([&](const auto& request) { return Route(request, deadline); });
  }

  // Routes a call by its ReplicaRouting. The overloads below are the methods that need more.
  template <typename Request>
  absl::StatusOr<ShardResponse<Request>> Route(const Request& request, Deadline deadline) {
    constexpr ReplicaRouting kRouting = ShardMethodTraits<Request>::kRouting;
    absl::StatusOr<ShardResponse<Request>> response;
    if constexpr (kRouting == ReplicaRouting::kWriter) {
      RETURN_IF_ERROR(CallWriter(request, deadline, response).status);
    } else if constexpr (kRouting == ReplicaRouting::kAnyReplica) {
      const auto call = [&](Replica& replica, const CallOptions& options) {
        return (response = replica.Call(request, options)).status();
      };
      RETURN_IF_ERROR(RunOnAnyReplica(pool_, request.target(), deadline, call));
    } else if constexpr (kRouting == ReplicaRouting::kAllReplicas) {
      ASSIGN_OR_RETURN(auto responses, CallAllReplicas(pool_, request, deadline));
      response = std::move(responses.front().second);
    } else {
      return absl::UnimplementedError(
          absl::StrCat(request.GetTypeName(), " must be sent to one server, not to a replica set"));
    }
    return response;
  }

  // A replicated shard has no high-water marks, since Kafka holds its writes.
  absl::StatusOr<wire::ExchangeMarksResponse> Route(const wire::ExchangeMarksRequest& /*request*/,
                                                    Deadline /*deadline*/) {
    return wire::ExchangeMarksResponse();
  }

  absl::StatusOr<wire::DescribeResponse> Route(const wire::DescribeRequest& /*request*/,
                                               Deadline deadline) {
    return DescribeReplicas(pool_, deadline);
  }

  absl::StatusOr<wire::GetShardStatsResponse> Route(const wire::GetShardStatsRequest& /*request*/,
                                                    Deadline deadline) {
    return SelectMostAdvancedReplica(GetReplicaStats(deadline));
  }

  absl::StatusOr<wire::CheckResponse> Route(const wire::CheckRequest& request, Deadline deadline) {
    ASSIGN_OR_RETURN(const auto responses, CallAllReplicas(pool_, request, deadline));
    return MergeCheckResponses(responses);
  }

  // The writer commits a new revision; one that is already committed goes to every replica.
  absl::StatusOr<wire::StoreCatalogResponse> Route(const wire::StoreCatalogRequest& request,
                                                   Deadline deadline) {
    RETURN_IF_ERROR(request.exclusive() ? CommitCatalog(request, deadline)
                                        : BroadcastCatalog(pool_, request, deadline));
    return wire::StoreCatalogResponse();
  }

  // The writer commits the mutations, under a request id that makes retries idempotent. Every
  // replica takes part in `wait_until_searchable`.
  absl::StatusOr<wire::WriteResponse> Route(const wire::WriteRequest& request, Deadline deadline) {
    if (request.mutations().empty() && request.idempotency_records().empty()) {
      if (request.wait_until_searchable()) {
        RETURN_IF_ERROR(WaitUntilSearchable(pool_, request.target(), CatalogChangePolicy::kAbort));
      }
      return wire::WriteResponse();
    }
    wire::WriteRequest write = request;
    write.clear_wait_until_searchable();
    if (request.request_id().empty()) {
      write.set_request_id(GenerateRandomName());
      write.set_fingerprint(GenerateRandomId());
    }
    absl::StatusOr<wire::WriteResponse> response;
    const auto [status, in_doubt] = CallWriter(std::move(write), deadline, response);
    // On ABORTED the caller would retry, under another generated id, and could apply it twice.
    if (absl::IsAborted(status) && in_doubt && request.request_id().empty()) {
      return OutcomeUnknownError("the write");
    }
    RETURN_IF_ERROR(status);
    if (request.wait_until_searchable()) RETURN_IF_ERROR(WaitForCommittedWrite(request.target()));
    return response;
  }

  absl::StatusOr<wire::DeleteWhereResponse> Route(const wire::DeleteWhereRequest& request,
                                                  Deadline deadline) {
    absl::StatusOr<wire::DeleteWhereResponse> response;
    RETURN_IF_ERROR(CallWriter(request, deadline, response).status);
    RETURN_IF_ERROR(WaitForCommittedWrite(request.target()));
    return response;
  }

  // Sends `request` to the writer, with the term of each attempt in its target. `response` is valid
  // if the outcome is OK.
  template <typename Request>
  ReplicaWriter::Outcome CallWriter(Request request, Deadline deadline,
                                    absl::StatusOr<ShardResponse<Request>>& response) {
    const uint64_t uid = request.target().shard_uid();
    pool_.SetExpectedUid(uid);
    const auto call = [&](Replica& replica, uint64_t term, const CallOptions& options) {
      request.mutable_target()->set_writer_term(term);
      return (response = replica.Call(request, options)).status();
    };
    return writer_.Run(uid, deadline, call);
  }

  absl::Status CommitCatalog(const wire::StoreCatalogRequest& request, Deadline deadline) {
    wire::StoreCatalogRequest store = request;
    uint64_t stored_revision = 0;
    const auto [status, in_doubt] =
        writer_.Run(pool_.GetShardUid(), deadline,
                    [&](Replica& replica, uint64_t term, const CallOptions& options) {
                      store.set_writer_term(term);
                      absl::Status stored = replica.StoreCatalog(store, options);
                      if (absl::IsAborted(stored) && replica.Describe(options).ok()) {
                        stored_revision = replica.revision();
                      }
                      return stored;
                    });
    // A retry of a stored revision is rejected if a later revision has since replaced it.
    const bool may_be_stored = in_doubt && stored_revision != request.catalog().revision();
    return absl::IsAborted(status) && may_be_stored ? OutcomeUnknownError("the change") : status;
  }

  // Waits until a committed write is searchable. Never returns ABORTED, which would make the caller
  // repeat the write.
  absl::Status WaitForCommittedWrite(const wire::Target& target) {
    const absl::Status status = WaitUntilSearchable(pool_, target, CatalogChangePolicy::kContinue);
    return WithCode(WithPrefix(status, "the write is stored, but may not be searchable yet"),
                    absl::StatusCode::kUnavailable);
  }

  void RunMaintenanceLoop() {
    while (pool_.Sleep(kProbeInterval)) {
      pool_.RunMaintenance();
      if (!HaveDifferentCatalogs(pool_) || reconciling_.exchange(true)) continue;
      reconciler_.Submit([this] {
        DescribeReplicas(pool_, Clock::now() + kReconcileInterval).IgnoreError();
        pool_.Sleep(kReconcileInterval);
        reconciling_ = false;
      });
    }
  }

  const std::string location_ = "replicated";
  ReplicaPool pool_;
  ReplicaWriter writer_{pool_};

  Mutex mutex_;
  // Each state is owned by the searches that use it.
  absl::flat_hash_map<rpc::EventLoop*, std::weak_ptr<HedgingState>> hedging_
      ABSL_GUARDED_BY(mutex_);

  std::atomic<bool> reconciling_ = false;
  ThreadPool reconciler_{"replica catalog", 1};
  std::jthread maintenance_thread_{[this] { RunMaintenanceLoop(); }};
};

}  // namespace

std::unique_ptr<ShardClient> MakeReplicaSet(int shard_number,
                                            const std::vector<std::string>& addresses) {
  return std::make_unique<ReplicaSet>(shard_number, addresses);
}

}  // namespace fieldstone::broker
