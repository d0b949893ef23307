#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "common/rpc/server.h"

namespace google::protobuf {
class Message;
class MethodDescriptor;
}  // namespace google::protobuf

namespace grpc {
class ServerContext;
}

namespace fieldstone::auth {
class Key;
}

// Server interceptors. Every call of an rpc::Service passes through its server's InterceptorChain,
// for telemetry, authorization and admission control.
namespace fieldstone::rpc {

// The access level of an API key. Each includes the previous ones.
enum class Scope : uint8_t { kRead, kWrite, kAdmin };

// What a method requires of the caller's API key.
struct Permission {
  Scope scope;
  // The request's fields that name collections, such as "searches.collection". An empty value means
  // "default", or nothing if the field is written with a final "?". With no fields, the method
  // concerns the whole deployment, and a key that is limited to some collections is refused.
  std::vector<std::string> collections;
  // Whether the method filters its response by Call::key, so that limited keys may call it.
  bool filters_by_key = false;
};

// A method of an rpc::Service.
struct Method {
  // Such as "Search".
  std::string name;
  const google::protobuf::MethodDescriptor* descriptor;
  Permission permission;
  // Whether it runs on an event loop, where interceptors must not block.
  bool is_async = false;
  // Its index among all methods of its server.
  size_t index = 0;
};

// One request, from arrival to response. A client stream is one Call without a request, which lasts
// as long as the stream, and one more Call for each message.
struct Call {
  // Returns the first metadata value for the lower-case `name`, or an empty view.
  std::string_view GetMetadata(std::string_view name) const;

  const Method* method = nullptr;
  grpc::ServerContext* context = nullptr;
  // Replaces the context's metadata in a direct call, which bypasses gRPC.
  const Headers* headers = nullptr;
  const google::protobuf::Message* request = nullptr;
  // Set once a unary method has succeeded.
  google::protobuf::Message* response = nullptr;
  // The caller's API key, once authenticated. Null if the server has no keys.
  std::shared_ptr<const auth::Key> key;
  // How many interceptors have admitted the call.
  size_t admitted_count = 0;
};

// A hook that sees every call. It must be thread-safe, and cheap enough for every search.
class Interceptor {
 public:
  // Determines the order of the interceptors in a chain.
  enum class Stage : uint8_t { kObserve, kAuthorize, kLimitLoad };

  virtual ~Interceptor() = default;

  virtual Stage stage() const = 0;

  // Called before a server's first call, with its methods in order of index.
  virtual void Prepare(std::span<const Method* const> /*methods*/) {}

  // An error rejects the call, and later interceptors do not see it.
  virtual absl::Status Admit(Call& call) = 0;

  // Called before each streamed response. An error ends the call.
  virtual absl::Status CheckStreamMessage(Call& /*call*/) { return absl::OkStatus(); }

  // Called once for each call that Admit() accepted, even if a later interceptor rejected it.
  virtual void Finish(Call& /*call*/, const absl::Status& /*status*/) {}

  // Called last, if the call has a key. Removes what that key may not see from `status` and from
  // the response.
  virtual void Redact(const Call& /*call*/, absl::Status& /*status*/) {}
};

// Runs a server's interceptors in stage order, and Finish() in reverse order. Thread-safe.
class InterceptorChain {
 public:
  explicit InterceptorChain(std::vector<std::shared_ptr<Interceptor>> interceptors);

  void Prepare(std::span<const Method* const> methods) const;

  // Whatever Admit() returns, Finish() must follow, with the status that the caller gets.
  absl::Status Admit(Call& call) const;
  absl::Status CheckStreamMessage(Call& call) const;
  void Finish(Call& call, const absl::Status& status) const;
  // Returns the status to send. Call it after Finish(), so that logs have the unredacted error.
  absl::Status Redact(const Call& call, absl::Status status) const;

  // Runs `serve`, which returns a status, if the call is admitted.
  template <typename Serve>
  absl::Status RunCall(Call call, const Serve& serve) const {
    absl::Status status = Admit(call);
    if (status.ok()) status = serve(call);
    Finish(call, status);
    return Redact(call, status);
  }

 private:
  std::vector<std::shared_ptr<Interceptor>> interceptors_;
};

}  // namespace fieldstone::rpc
