#include "common/rpc/service.h"

#include <google/protobuf/descriptor.h>
#include <spdlog/spdlog.h>

#include <chrono>
#include <cstdlib>

#include "absl/strings/str_cat.h"

namespace fieldstone::rpc {
namespace {

using grpc::internal::RpcMethod;

RpcMethod::RpcType GetRpcType(const google::protobuf::MethodDescriptor& method) {
  if (method.client_streaming()) return RpcMethod::BIDI_STREAMING;
  return method.server_streaming() ? RpcMethod::SERVER_STREAMING : RpcMethod::NORMAL_RPC;
}

}  // namespace

absl::Status Service::ParseRequest(const Bytes* bytes, google::protobuf::Message& request) {
  using Traits = grpc::SerializationTraits<google::protobuf::MessageLite>;
  const bool parsed = Traits::Deserialize(const_cast<Bytes*>(bytes), &request).ok();
  return parsed ? absl::OkStatus() : MakeParseError(request);
}

absl::Status Service::MakeParseError(const google::protobuf::Message& request) {
  // The code is the one that gRPC prescribes.
  return absl::InternalError(absl::StrCat("the request is not a valid ", request.GetTypeName(),
                                          ": check that all its strings are UTF-8"));
}

Deadline Service::GetDeadline(const grpc::ServerContext& context) {
  // Also true of a call with no deadline, and keeps the sum below from overflowing.
  constexpr std::chrono::years kUnlimitedTimeout{1};
  const auto timeout = context.deadline() - std::chrono::system_clock::now();
  return timeout > kUnlimitedTimeout ? kNoDeadline : Clock::now() + timeout;
}

Method& Service::DeclareMethod(std::string name, Permission permission,
                               const google::protobuf::Descriptor& request,
                               const google::protobuf::Descriptor& response) {
  const auto* descriptor = request.file()->pool()->FindMethodByName(absl::StrCat(name_, ".", name));
  if (descriptor == nullptr || descriptor->input_type() != &request ||
      descriptor->output_type() != &response) {
    spdlog::critical("{} has no method {} with these messages", name_, name);
    std::abort();
  }
  return methods_.emplace_back(Method{
      .name = std::move(name), .descriptor = descriptor, .permission = std::move(permission)});
}

void Service::RegisterHandler(const Method& method, grpc::internal::MethodHandler* handler) {
  const std::string& path = paths_.emplace_back(absl::StrCat("/", name_, "/", method.name));
  AddMethod(
      new grpc::internal::RpcServiceMethod(path.c_str(), GetRpcType(*method.descriptor), handler));
  if (method.is_async) MarkMethodAsync(static_cast<int>(paths_.size()) - 1);
}

void Service::SetInterceptorChain(const InterceptorChain& interceptor_chain,
                                  std::vector<const Method*>& all_methods) {
  interceptor_chain_ = &interceptor_chain;
  for (Method& method : methods_) {
    method.index = all_methods.size();
    all_methods.push_back(&method);
  }
}

}  // namespace fieldstone::rpc
