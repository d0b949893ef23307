#include "common/rpc/interceptor.h"

#include <grpcpp/server_context.h>

#include <algorithm>
#include <utility>

#include "common/base/status_macros.h"

namespace fieldstone::rpc {

std::string_view Call::GetMetadata(std::string_view name) const {
  if (headers != nullptr) {
    const auto found = headers->find(name);
    return found == headers->end() ? std::string_view() : found->second;
  }
  const auto& metadata = context->client_metadata();
  const grpc::string_ref key_name(name.data(), name.size());
  const auto found = metadata.lower_bound(key_name);
  if (found == metadata.end() || found->first != key_name) return {};
  return {found->second.data(), found->second.size()};
}

InterceptorChain::InterceptorChain(std::vector<std::shared_ptr<Interceptor>> interceptors)
    : interceptors_(std::move(interceptors)) {
  std::ranges::stable_sort(interceptors_, {}, &Interceptor::stage);
}

void InterceptorChain::Prepare(std::span<const Method* const> methods) const {
  for (const auto& interceptor : interceptors_) interceptor->Prepare(methods);
}

absl::Status InterceptorChain::Admit(Call& call) const {
  for (; call.admitted_count < interceptors_.size(); ++call.admitted_count) {
    RETURN_IF_ERROR(interceptors_[call.admitted_count]->Admit(call));
  }
  return absl::OkStatus();
}

absl::Status InterceptorChain::CheckStreamMessage(Call& call) const {
  for (const auto& interceptor : interceptors_)
    RETURN_IF_ERROR(interceptor->CheckStreamMessage(call));
  return absl::OkStatus();
}

void InterceptorChain::Finish(Call& call, const absl::Status& status) const {
  while (call.admitted_count > 0) interceptors_[--call.admitted_count]->Finish(call, status);
}

absl::Status InterceptorChain::Redact(const Call& call, absl::Status status) const {
  if (call.key == nullptr) return status;
  for (const auto& interceptor : interceptors_) interceptor->Redact(call, status);
  return status;
}

}  // namespace fieldstone::rpc
