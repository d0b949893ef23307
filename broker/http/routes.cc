#include "broker/http/routes.h"

#include <google/protobuf/descriptor.h>

#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "fieldstone/v1/backup.pb.h"
#include "fieldstone/v1/collection.pb.h"
#include "fieldstone/v1/document.pb.h"
#include "fieldstone/v1/search.pb.h"
#include "fieldstone/v1/status.pb.h"

namespace fieldstone::http {
namespace {

std::vector<Route> ListRoutes() {
  std::vector<Route> routes;
  // A message of each file that has a service. Naming it also links the file's descriptor in.
  for (const auto* message :
       {v1::SearchRequest::descriptor(), v1::Document::descriptor(), v1::Collection::descriptor(),
        v1::GetStatusRequest::descriptor(), v1::BackupFile::descriptor()}) {
    for (int s = 0; s < message->file()->service_count(); ++s) {
      const auto& service = *message->file()->service(s);
      for (int m = 0; m < service.method_count(); ++m) {
        const std::string name(service.method(m)->name());
        routes.push_back({.path = absl::StrCat(kApiRoot, "/", name),
                          .rpc = absl::StrCat("/", service.full_name(), "/", name),
                          .method = service.method(m)});
      }
    }
  }
  return routes;
}

}  // namespace

std::span<const Route> GetRoutes() {
  static const std::vector<Route> routes = ListRoutes();
  return routes;
}

const Route* FindRoute(const std::string& path) {
  for (const Route& route : GetRoutes()) {
    if (absl::EqualsIgnoreCase(route.path, path)) return &route;
  }
  return nullptr;
}

std::string FormatRoutesAsJson() {
  const auto append = [](std::string* out, const Route& route) {
    absl::StrAppend(out, R"({"path":")", route.path, R"(","rpc":")", route.method->full_name(),
                    R"(","streamsRequests":)", route.method->client_streaming() ? "true" : "false",
                    R"(,"streamsResponses":)", route.method->server_streaming() ? "true" : "false",
                    "}");
  };
  return absl::StrCat("{\"routes\":[\n", absl::StrJoin(GetRoutes(), ",\n", append), "\n]}\n");
}

}  // namespace fieldstone::http
