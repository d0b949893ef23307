#include "clients/cpp/grpc_client.h"

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <functional>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/api/backup_client.h"
#include "common/base/error_reason.h"
#include "common/base/mutex.h"
#include "common/base/status_macros.h"
#include "common/rpc/channel.h"
#include "common/rpc/status.h"
#include "fieldstone/v1/backup.grpc.pb.h"
#include "fieldstone/v1/collection.grpc.pb.h"
#include "fieldstone/v1/document.grpc.pb.h"
#include "fieldstone/v1/search.grpc.pb.h"
#include "fieldstone/v1/status.grpc.pb.h"

namespace fieldstone {
namespace {

using Timeout = std::optional<std::chrono::milliseconds>;

constexpr Timeout kReadTimeout = std::chrono::seconds(30);
// A write takes as long as the shards need. Keepalive pings detect a dead server.
constexpr Timeout kNoTimeout;

// A channel to a broker, and what is needed to describe its errors.
class Connection {
 public:
  Connection(std::string address, const rpc::Credentials& credentials)
      : address_(std::move(address)),
        tls_(credentials.tls),
        has_key_(!credentials.api_key.empty()),
        channel_(rpc::MakeChannel(address_, credentials)) {}

  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }

  // Adds the address and a remedy to the errors that gRPC itself generates. The broker's errors
  // already have one.
  absl::Status ConvertStatus(const grpc::Status& status) const {
    switch (status.error_code()) {
      case grpc::StatusCode::UNAVAILABLE:
        if (channel_->GetState(/*try_to_connect=*/false) == GRPC_CHANNEL_READY) break;
        return WithMessage(rpc::FromGrpc(status),
                           absl::StrCat("cannot reach a server at ", address_, " (",
                                        GetLastClause(status.error_message()),
                                        "): ", GetRemedy(status.error_message())));
      case grpc::StatusCode::UNAUTHENTICATED:
        if (has_key_) break;
        return absl::UnauthenticatedError(
            address_ + " needs an API key: give --api-key-file FILE, or set FIELDSTONE_API_KEY");
      case grpc::StatusCode::UNIMPLEMENTED:
        return absl::UnimplementedError(
            absl::StrCat(address_,
                         " does not serve this call: give the address of `fieldstone "
                         "serve` or `fieldstone broker`, not of a shard"));
      case grpc::StatusCode::DEADLINE_EXCEEDED:
        return WithMessage(
            rpc::FromGrpc(status),
            absl::StrCat(address_, " did not answer in time (", status.error_message(), ")"));
      default:
        break;
    }
    return rpc::FromGrpc(status);
  }

 private:
  // gRPC nests its causes, and the innermost is the one that a person can act on.
  static std::string GetLastClause(const std::string& message) {
    const size_t colon = message.rfind(": ");
    return colon == std::string::npos ? message : message.substr(colon + 2);
  }

  std::string GetRemedy(const std::string& cause) const {
    if (absl::StrContains(cause, "Ssl handshake") || absl::StrContains(cause, "Peer name") ||
        absl::StrContains(cause, "Tls handshake")) {
      return "check that it serves TLS, that --tls-ca has its authority, and that its certificate "
             "has that host's name";
    }
    if (absl::StrContains(cause, "http1.x server")) {
      return "that port speaks HTTP, as the console's does; give the one that the server logs as "
             "`listening on`";
    }
    // A TLS server closes a plaintext connection.
    const bool was_disconnected =
        absl::StrContains(cause, "Socket closed") || absl::StrContains(cause, "Connection reset");
    return absl::StrCat(
        was_disconnected && !tls_ ? "if it serves TLS, give --tls or --tls-ca FILE; otherwise "
                                  : "",
        "start one with `fieldstone serve --data DIR`, or give --server HOST:PORT or --data DIR");
  }

  std::string address_;
  bool tls_;
  bool has_key_;
  std::shared_ptr<grpc::Channel> channel_;
};

class GrpcUpsertStream final : public UpsertStream {
 public:
  GrpcUpsertStream(const Connection& connection, v1::DocumentService::Stub& stub)
      : connection_(connection), stream_(stub.StreamUpsertDocuments(&context_)) {}

  ~GrpcUpsertStream() override {
    context_.TryCancel();
    Finish().IgnoreError();
  }

  bool Send(const v1::UpsertDocumentsRequest& batch) override {
    const MutexLock lock(mutex_);
    if (final_status_) return false;
    // The envelope borrows the batch, which is megabytes, and only reads it.
    v1::StreamUpsertDocumentsRequest envelope;
    envelope.unsafe_arena_set_allocated_batch(const_cast<v1::UpsertDocumentsRequest*>(&batch));
    const bool sent = stream_->Write(envelope);
    envelope.unsafe_arena_release_batch();
    return sent;
  }

  absl::StatusOr<v1::UpsertDocumentsResponse> Receive() override {
    v1::StreamUpsertDocumentsResponse envelope;
    if (stream_->Read(&envelope)) return std::move(*envelope.mutable_batch());
    absl::Status final_status = Finish();
    // A server that is shutting down ends or cancels its streams.
    if (!final_status.ok() && !absl::IsCancelled(final_status)) return final_status;
    return absl::UnavailableError("the server closed the stream before it had answered");
  }

 private:
  absl::Status Finish() {
    const MutexLock lock(mutex_);
    if (!final_status_) final_status_ = connection_.ConvertStatus(stream_->Finish());
    return *final_status_;
  }

  const Connection& connection_;
  grpc::ClientContext context_;
  std::unique_ptr<
      grpc::ClientReaderWriter<v1::StreamUpsertDocumentsRequest, v1::StreamUpsertDocumentsResponse>>
      stream_;
  Mutex mutex_;  // gRPC lets a write overlap a read, but not Finish().
  std::optional<absl::Status> final_status_ ABSL_GUARDED_BY(mutex_);
};

class GrpcClient final : public Client, public BackupClient {
 public:
  GrpcClient(std::string address, const rpc::Credentials& credentials)
      : connection_(std::move(address), credentials) {}

  absl::Status Search(const v1::SearchRequest& request, std::chrono::milliseconds timeout,
                      v1::SearchResponse& response) override {
    ASSIGN_OR_RETURN(response, Call(search_, &Searches::Search, request, timeout));
    return absl::OkStatus();
  }

  absl::StatusOr<v1::MultiSearchResponse> MultiSearch(const v1::MultiSearchRequest& request,
                                                      std::chrono::milliseconds timeout) override {
    return Call(search_, &Searches::MultiSearch, request, timeout);
  }

  absl::StatusOr<v1::ExplainResponse> Explain(const v1::ExplainRequest& request,
                                              std::chrono::milliseconds timeout) override {
    return Call(search_, &Searches::Explain, request, timeout);
  }

  absl::StatusOr<v1::ExtractFeaturesResponse> ExtractFeatures(
      const v1::ExtractFeaturesRequest& request, std::chrono::milliseconds timeout) override {
    return Call(search_, &Searches::ExtractFeatures, request, timeout);
  }

  absl::StatusOr<v1::GatherEvidenceResponse> GatherEvidence(
      const v1::GatherEvidenceRequest& request, std::chrono::milliseconds timeout) override {
    return Call(search_, &Searches::GatherEvidence, request, timeout);
  }

  absl::StatusOr<v1::AnalyzeResponse> Analyze(const v1::AnalyzeRequest& request) override {
    return Call(search_, &Searches::Analyze, request, kReadTimeout);
  }

  absl::StatusOr<v1::DeleteByFilterResponse> DeleteByFilter(
      const v1::DeleteByFilterRequest& request) override {
    return Call(documents_, &Documents::DeleteByFilter, request, kNoTimeout);
  }

  absl::StatusOr<v1::UpsertDocumentsResponse> UpsertDocuments(
      const v1::UpsertDocumentsRequest& request) override {
    return Call(documents_, &Documents::UpsertDocuments, request, kNoTimeout);
  }
  std::unique_ptr<UpsertStream> StreamUpsertDocuments() override {
    return std::make_unique<GrpcUpsertStream>(connection_, documents_);
  }
  absl::StatusOr<v1::UpdateDocumentsResponse> UpdateDocuments(
      const v1::UpdateDocumentsRequest& request) override {
    return Call(documents_, &Documents::UpdateDocuments, request, kNoTimeout);
  }

  absl::Status DumpDocuments(const v1::DumpDocumentsRequest& request,
                             const Visitor<v1::DumpDocumentsResponse>& visit) override {
    grpc::ClientContext context;
    return rpc::ReadStream(*documents_.DumpDocuments(&context, request), context, visit,
                           std::bind_front(&Connection::ConvertStatus, &connection_));
  }

  absl::StatusOr<v1::GetDocumentResponse> GetDocument(
      const v1::GetDocumentRequest& request) override {
    return Call(documents_, &Documents::GetDocument, request, kReadTimeout);
  }
  absl::StatusOr<v1::DeleteDocumentsResponse> DeleteDocuments(
      const v1::DeleteDocumentsRequest& request) override {
    return Call(documents_, &Documents::DeleteDocuments, request, kNoTimeout);
  }

  absl::StatusOr<v1::CreateCollectionResponse> CreateCollection(
      const v1::CreateCollectionRequest& request) override {
    return Call(collections_, &Collections::CreateCollection, request, kNoTimeout);
  }
  absl::StatusOr<v1::GetCollectionResponse> GetCollection(
      const v1::GetCollectionRequest& request) override {
    return Call(collections_, &Collections::GetCollection, request, kReadTimeout);
  }
  absl::StatusOr<v1::ListCollectionsResponse> ListCollections(
      const v1::ListCollectionsRequest& request) override {
    return Call(collections_, &Collections::ListCollections, request, kReadTimeout);
  }
  absl::StatusOr<v1::DeleteCollectionResponse> DeleteCollection(
      const v1::DeleteCollectionRequest& request) override {
    return Call(collections_, &Collections::DeleteCollection, request, kNoTimeout);
  }
  absl::StatusOr<v1::RefreshCollectionResponse> RefreshCollection(
      const v1::RefreshCollectionRequest& request) override {
    return Call(collections_, &Collections::RefreshCollection, request, kNoTimeout);
  }
  absl::StatusOr<v1::CompactCollectionResponse> CompactCollection(
      const v1::CompactCollectionRequest& request) override {
    return Call(collections_, &Collections::CompactCollection, request, kNoTimeout);
  }

  absl::StatusOr<v1::UpdateCollectionResponse> UpdateCollection(
      const v1::UpdateCollectionRequest& request) override {
    return Call(collections_, &Collections::UpdateCollection, request, kNoTimeout);
  }

  absl::StatusOr<v1::UpdateAliasesResponse> UpdateAliases(
      const v1::UpdateAliasesRequest& request) override {
    return Call(collections_, &Collections::UpdateAliases, request, kNoTimeout);
  }

  absl::StatusOr<v1::CheckCollectionResponse> CheckCollection(
      const v1::CheckCollectionRequest& request) override {
    return Call(collections_, &Collections::CheckCollection, request, kNoTimeout);
  }

  absl::Status ReindexCollection(const v1::ReindexCollectionRequest& request,
                                 const Visitor<v1::ReindexCollectionResponse>& visit) override {
    grpc::ClientContext context;
    return rpc::ReadStream(*collections_.ReindexCollection(&context, request), context, visit,
                           std::bind_front(&Connection::ConvertStatus, &connection_));
  }

  absl::StatusOr<v1::GetStatusResponse> GetStatus(const v1::GetStatusRequest& request) override {
    return Call(status_, &v1::StatusService::Stub::GetStatus, request, kReadTimeout);
  }

  absl::StatusOr<v1::BeginBackupResponse> BeginBackup(
      const v1::BeginBackupRequest& request) override {
    return Call(backups_, &Backups::BeginBackup, request, kNoTimeout);
  }
  absl::Status ReadBackupFile(const v1::ReadBackupFileRequest& request,
                              const ChunkVisitor& visit) override {
    grpc::ClientContext context;
    return rpc::ReadStream(*backups_.ReadBackupFile(&context, request), context, visit,
                           std::bind_front(&Connection::ConvertStatus, &connection_));
  }
  absl::StatusOr<v1::RenewBackupResponse> RenewBackup(
      const v1::RenewBackupRequest& request) override {
    return Call(backups_, &Backups::RenewBackup, request, kReadTimeout);
  }
  absl::StatusOr<v1::EndBackupResponse> EndBackup(const v1::EndBackupRequest& request) override {
    return Call(backups_, &Backups::EndBackup, request, kReadTimeout);
  }

 private:
  using Backups = v1::BackupService::Stub;
  using Searches = v1::SearchService::Stub;
  using Documents = v1::DocumentService::Stub;
  using Collections = v1::CollectionService::Stub;

  template <typename Stub, typename Request, typename Response>
  absl::StatusOr<Response> Call(Stub& stub,
                                grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request, Timeout timeout) const {
    grpc::ClientContext context;
    if (timeout) context.set_deadline(std::chrono::system_clock::now() + *timeout);
    Response response;
    RETURN_IF_ERROR(connection_.ConvertStatus((stub.*method)(&context, request, &response)));
    return response;
  }

  Connection connection_;
  Searches search_{connection_.channel()};
  Backups backups_{connection_.channel()};
  Documents documents_{connection_.channel()};
  Collections collections_{connection_.channel()};
  v1::StatusService::Stub status_{connection_.channel()};
};

}  // namespace

std::unique_ptr<Client> MakeGrpcClient(std::string address) {
  return std::make_unique<GrpcClient>(std::move(address), rpc::Credentials());
}

absl::StatusOr<std::unique_ptr<Client>> MakeGrpcClient(std::string address,
                                                       const rpc::Credentials& credentials) {
  RETURN_IF_ERROR(credentials.CheckFor(address));
  return std::make_unique<GrpcClient>(std::move(address), credentials);
}

}  // namespace fieldstone
