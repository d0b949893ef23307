#include "common/rpc/reflection.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include <algorithm>
#include <utility>

#include "grpc/reflection/v1/reflection.pb.h"
#include "grpc/reflection/v1alpha/reflection.pb.h"

namespace fieldstone::rpc {
namespace {

// The two versions have the same fields, in different packages.
constexpr char kReflectionV1[] = "grpc.reflection.v1.ServerReflection";
constexpr char kReflectionV1Alpha[] = "grpc.reflection.v1alpha.ServerReflection";

template <typename Response>
void SetReflectionError(grpc::StatusCode code, const char* message, Response& response) {
  response.mutable_error_response()->set_error_code(code);
  response.mutable_error_response()->set_error_message(message);
}

// Adds `file` and its transitive imports to `response`.
template <typename Response>
void AddFileDescriptors(const google::protobuf::FileDescriptor* file, Response& response) {
  if (file == nullptr)
    return SetReflectionError(grpc::NOT_FOUND, "there is no such file or symbol", response);
  std::vector<const google::protobuf::FileDescriptor*> files = {file};
  for (size_t i = 0; i < files.size(); ++i) {
    google::protobuf::FileDescriptorProto proto;
    files[i]->CopyTo(&proto);
    response.mutable_file_descriptor_response()->add_file_descriptor_proto(
        proto.SerializeAsString());
    for (int d = 0; d < files[i]->dependency_count(); ++d) {
      const google::protobuf::FileDescriptor* const imported = files[i]->dependency(d);
      if (std::ranges::count(files, imported) == 0) files.push_back(imported);
    }
  }
}

template <typename Response, typename Request>
Response HandleReflectionRequest(const Request& request, const std::vector<std::string>& services) {
  const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
  Response response;
  response.set_valid_host(request.host());
  *response.mutable_original_request() = request;
  switch (request.message_request_case()) {
    case Request::kListServices:
      for (const std::string& name : services) {
        response.mutable_list_services_response()->add_service()->set_name(name);
      }
      break;
    case Request::kFileByFilename:
      AddFileDescriptors(pool.FindFileByName(request.file_by_filename()), response);
      break;
    case Request::kFileContainingSymbol:
      AddFileDescriptors(pool.FindFileContainingSymbol(request.file_containing_symbol()), response);
      break;
    case Request::kAllExtensionNumbersOfType:
      // No API message has extensions.
      response.mutable_all_extension_numbers_response()->set_base_type_name(
          request.all_extension_numbers_of_type());
      break;
    default:
      SetReflectionError(grpc::NOT_FOUND, "there is no such extension", response);
  }
  return response;
}

template <typename Request, typename Response>
std::unique_ptr<Service> MakeReflectionService(const char* name,
                                               const std::vector<std::string>& services) {
  auto service = std::make_unique<Service>(name);
  service->AddBidiStream("ServerReflectionInfo", {.scope = Scope::kRead, .filters_by_key = true},
                         [services](Request& request, Call&) -> absl::StatusOr<Response> {
                           return HandleReflectionRequest<Response>(request, services);
                         });
  return service;
}

}  // namespace

std::vector<std::unique_ptr<Service>> MakeReflectionServices(std::vector<std::string> services) {
  namespace stable = grpc::reflection::v1;
  namespace alpha = grpc::reflection::v1alpha;
  services.insert(services.end(), {"grpc.health.v1.Health", kReflectionV1, kReflectionV1Alpha});
  std::vector<std::unique_ptr<Service>> reflections;
  reflections.push_back(
      MakeReflectionService<stable::ServerReflectionRequest, stable::ServerReflectionResponse>(
          kReflectionV1, services));
  reflections.push_back(
      MakeReflectionService<alpha::ServerReflectionRequest, alpha::ServerReflectionResponse>(
          kReflectionV1Alpha, services));
  return reflections;
}

}  // namespace fieldstone::rpc
