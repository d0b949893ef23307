#pragma once

#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/method_handler.h>
#include <grpcpp/support/sync_stream.h>

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/call_deadline.h"
#include "common/base/status_macros.h"
#include "common/rpc/interceptor.h"
#include "common/rpc/status.h"

namespace fieldstone::rpc {

// Sends one response of a stream.
template <typename Response>
using Send = std::function<absl::Status(const Response&)>;

// A gRPC service whose methods all pass through its server's interceptors. It replaces the
// generated service class, so that no method can be served without a Permission. A method of the
// proto that is not added returns UNIMPLEMENTED; adding one whose name or message types differ from
// the proto aborts.
class Service final : public grpc::Service {
 public:
  // `name` is the full name, such as "fieldstone.v1.SearchService".
  explicit Service(std::string name) : name_(std::move(name)) {}

  // `serve` is absl::StatusOr<Response>(const Request&, Call&), and may block. It finds the
  // caller's deadline in GetCallDeadline(), as does that of AddBidiStream().
  template <typename Serve>
  void AddUnary(std::string name, Permission permission, Serve serve) {
    AddUnaryHandler(std::move(name), std::move(permission), std::function(std::move(serve)));
  }

  // Like AddUnary(), for a method that blocks only on the disk: see Server::GetDirectCalls().
  template <typename Serve>
  void AddDirectUnary(std::string name, Permission permission, Serve serve) {
    AddUnary(std::move(name), std::move(permission), serve);
    AddDirectCall(std::function(std::move(serve)));
  }

  // `serve` is absl::Status(const Request&, const Send<Response>&, Call&), and may block.
  template <typename Serve>
  void AddServerStream(std::string name, Permission permission, Serve serve) {
    AddServerStreamHandler(std::move(name), std::move(permission), std::function(std::move(serve)));
  }

  // Answers each message of a client's stream in turn, until one fails. `serve` is
  // absl::StatusOr<Response>(Request&, Call&), and may block and take the request's contents.
  template <typename Serve>
  void AddBidiStream(std::string name, Permission permission, Serve serve) {
    AddBidiStreamHandler(std::move(name), std::move(permission), std::function(std::move(serve)));
  }

  // Adds a method that is served on event loops, by code that must itself pass each call through
  // interceptor_chain(). Returns the index for RequestAsyncUnary() or RequestAsyncBidiStreaming().
  template <typename Request, typename Response>
  int AddAsyncMethod(std::string name, Permission permission) {
    Method& method = DeclareMethod<Request, Response>(std::move(name), std::move(permission));
    method.is_async = true;
    RegisterHandler(method, nullptr);
    return static_cast<int>(methods_.size()) - 1;
  }
  using grpc::Service::RequestAsyncBidiStreaming;
  using grpc::Service::RequestAsyncUnary;

  const std::string& name() const { return name_; }
  const Method& method(int index) const { return methods_[index]; }
  const InterceptorChain& interceptor_chain() const { return *interceptor_chain_; }
  const std::map<std::string, DirectCall>& direct_calls() const { return direct_calls_; }

  // Called by the server before it starts. Appends the methods to `all_methods`, and sets their
  // indexes.
  void SetInterceptorChain(const InterceptorChain& interceptor_chain,
                           std::vector<const Method*>& all_methods);

 private:
  // Handlers parse their own requests. gRPC reports no cause for a malformed request, and treats
  // one in a stream as the end, so that the call would succeed without the remaining messages.
  using Bytes = grpc::ByteBuffer;
  // Consumes `bytes`, which gRPC passes as const but does not use again.
  static absl::Status ParseRequest(const Bytes* bytes, google::protobuf::Message& request);
  static absl::Status MakeParseError(const google::protobuf::Message& request);
  static Deadline GetDeadline(const grpc::ServerContext& context);

  template <typename Request, typename Response>
  Method& DeclareMethod(std::string name, Permission permission) {
    return DeclareMethod(std::move(name), std::move(permission), *Request::descriptor(),
                         *Response::descriptor());
  }
  Method& DeclareMethod(std::string name, Permission permission,
                        const google::protobuf::Descriptor& request,
                        const google::protobuf::Descriptor& response);
  // Takes ownership of `handler`.
  void RegisterHandler(const Method& method, grpc::internal::MethodHandler* handler);

  template <typename Request, typename Response>
  void AddUnaryHandler(std::string name, Permission permission,
                       std::function<absl::StatusOr<Response>(const Request&, Call&)> serve) {
    const Method& method = DeclareMethod<Request, Response>(std::move(name), std::move(permission));
    const auto handle = [&method, serve](Service* self, grpc::ServerContext* context,
                                         const Bytes* bytes, Response* response) {
      Request request;
      if (const absl::Status parsed = ParseRequest(bytes, request); !parsed.ok())
        return ToGrpc(parsed);
      const CallDeadlineScope deadline(GetDeadline(*context));
      return ToGrpc(self->interceptor_chain().RunCall(
          {.method = &method, .context = context, .request = &request},
          [&](Call& call) { return StoreResponse(serve(request, call), *response, call); }));
    };
    using Lite = google::protobuf::MessageLite;
    RegisterHandler(
        method,
        new grpc::internal::RpcMethodHandler<Service, Bytes, Response, Bytes, Lite>(handle, this));
  }

  // Registers the most recently added method as a direct call.
  template <typename Request, typename Response>
  void AddDirectCall(std::function<absl::StatusOr<Response>(const Request&, Call&)> serve) {
    direct_calls_[paths_.back()] = [this, &method = methods_.back(), serve](
                                       const std::string& bytes,
                                       const Headers& headers) -> absl::StatusOr<std::string> {
      Request request;
      if (!request.ParseFromString(bytes)) return MakeParseError(request);
      grpc::ServerContext context;
      Response response;
      RETURN_IF_ERROR(interceptor_chain().RunCall(
          {.method = &method, .context = &context, .headers = &headers, .request = &request},
          [&](Call& call) { return StoreResponse(serve(request, call), response, call); }));
      return response.SerializeAsString();
    };
  }

  template <typename Request, typename Response>
  void AddServerStreamHandler(
      std::string name, Permission permission,
      std::function<absl::Status(const Request&, const Send<Response>&, Call&)> serve) {
    const Method& method = DeclareMethod<Request, Response>(std::move(name), std::move(permission));
    const auto handle = [&method, serve](Service* self, grpc::ServerContext* context,
                                         const Bytes* bytes, grpc::ServerWriter<Response>* writer) {
      Request request;
      if (const absl::Status parsed = ParseRequest(bytes, request); !parsed.ok())
        return ToGrpc(parsed);
      const InterceptorChain& interceptor_chain = self->interceptor_chain();
      return ToGrpc(interceptor_chain.RunCall(
          {.method = &method, .context = context, .request = &request}, [&](Call& call) {
            const auto send = [&](const Response& response) {
              RETURN_IF_ERROR(interceptor_chain.CheckStreamMessage(call));
              return MakeStreamSender(*writer)(response);
            };
            return serve(request, send, call);
          }));
    };
    RegisterHandler(
        method, new grpc::internal::ServerStreamingHandler<Service, Bytes, Response>(handle, this));
  }

  template <typename Request, typename Response>
  void AddBidiStreamHandler(std::string name, Permission permission,
                            std::function<absl::StatusOr<Response>(Request&, Call&)> serve) {
    const Method& method = DeclareMethod<Request, Response>(std::move(name), std::move(permission));
    const auto handle = [&method, serve](Service* self, grpc::ServerContext* context,
                                         grpc::ServerReaderWriter<Response, Bytes>* stream) {
      const InterceptorChain& interceptor_chain = self->interceptor_chain();
      const CallDeadlineScope deadline(GetDeadline(*context));
      return ToGrpc(interceptor_chain.RunCall(
          {.method = &method, .context = context}, [&](Call& /*opening*/) {
            Response response;
            Request request;
            for (Bytes bytes; stream->Read(&bytes);) {
              RETURN_IF_ERROR(ParseRequest(&bytes, request));
              RETURN_IF_ERROR(interceptor_chain.RunCall(
                  {.method = &method, .context = context, .request = &request},
                  [&](Call& call) { return StoreResponse(serve(request, call), response, call); }));
              if (!stream->Write(response)) break;
            }
            return absl::OkStatus();
          }));
    };
    RegisterHandler(
        method, new grpc::internal::BidiStreamingHandler<Service, Bytes, Response>(handle, this));
  }

  template <typename Response>
  static absl::Status StoreResponse(absl::StatusOr<Response> result, Response& response,
                                    Call& call) {
    ASSIGN_OR_RETURN(response, std::move(result));
    call.response = &response;
    return absl::OkStatus();
  }

  const std::string name_;
  // Deques, since handlers point to the methods and gRPC to the paths.
  std::deque<Method> methods_;
  std::deque<std::string> paths_;
  std::map<std::string, DirectCall> direct_calls_;
  const InterceptorChain* interceptor_chain_ = nullptr;
};

}  // namespace fieldstone::rpc
