// Adds two documents to the collection "example", and searches it.
//
//   cmake -S . -B build && cmake --build build
//   build/search_example 127.0.0.1:7700 "stone walls"

#include <chrono>
#include <iostream>
#include <memory>
#include <string>

#include "client/grpc_client.h"

namespace {

namespace v1 = fieldstone::v1;

constexpr char kCollection[] = "example";

absl::Status AddDocuments(fieldstone::Client& client) {
  v1::CreateCollectionRequest create;
  create.mutable_collection()->set_name(kCollection);
  absl::Status created = client.CreateCollection(create).status();
  if (!created.ok() && !absl::IsAlreadyExists(created)) return created;

  v1::UpsertDocumentsRequest upsert;
  upsert.set_collection(kCollection);
  upsert.set_wait_until_searchable(true);
  const auto add = [&](const char* id, const char* json) {
    v1::Document& document = *upsert.add_documents();
    document.set_id(id);
    document.set_json(json);
  };
  add("walls", R"({"title": "Dry stone walls", "body": "Each stone rests on two below."})");
  add("paths", R"({"title": "Garden paths", "body": "Gravel drains better than stone."})");
  const auto response = client.UpsertDocuments(upsert);
  if (!response.ok()) return response.status();
  // Each document is accepted or refused by itself.
  for (const v1::WriteResult& result : response->results()) {
    if (result.has_error()) return absl::InvalidArgumentError(result.error().message());
  }
  return absl::OkStatus();
}

absl::Status Search(fieldstone::Client& client, const std::string& query) {
  v1::SearchRequest request;
  request.set_collection(kCollection);
  request.set_query(query);
  v1::SearchResponse response;
  absl::Status status = client.Search(request, std::chrono::seconds(30), response);
  if (!status.ok()) return status;
  for (const v1::Hit& hit : response.hits()) std::cout << hit.id() << '\t' << hit.score() << '\n';
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: search_example HOST:PORT QUERY\n";
    return 2;
  }
  // A second argument, rpc::Credentials, gives TLS and an API key.
  const std::unique_ptr<fieldstone::Client> client = fieldstone::MakeGrpcClient(argv[1]);
  absl::Status status = AddDocuments(*client);
  if (status.ok()) status = Search(*client, argv[2]);
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
