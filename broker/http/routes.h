#pragma once

#include <span>
#include <string>

namespace google::protobuf {
class MethodDescriptor;
}

namespace fieldstone::http {

inline constexpr char kApiRoot[] = "/v1";

// One RPC of the public API.
struct Route {
  // Such as "/v1/Search".
  std::string path;
  // Such as "/fieldstone.v1.SearchService/Search".
  std::string rpc;
  const google::protobuf::MethodDescriptor* method;
};

// Every method of the public services, taken from their descriptors.
std::span<const Route> GetRoutes();

// Ignores letter case. Returns null if there is none.
const Route* FindRoute(const std::string& path);

// Returns the body of the response to GET kApiRoot.
std::string FormatRoutesAsJson();

}  // namespace fieldstone::http
