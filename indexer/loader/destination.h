#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/api/client.h"
#include "common/api/retry.h"
#include "common/base/json_object.h"
#include "common/schema/schema.h"

namespace fieldstone::indexer {

struct StoredDocument {
  std::string id;
  uint64_t version = 0;
  JsonObject content;
};

// The collection that a load writes to. Its const methods are thread-safe.
class Destination {
 public:
  // Looks up the collection `name`. Returns FAILED_PRECONDITION if it lacks any part of
  // `requested`. If it does not exist, EnsureExists() creates it with that schema. `client` must
  // outlive the object.
  static absl::StatusOr<Destination> Open(Client& client, std::string name, v1::Schema requested,
                                          RetryPolicy retry);

  // Creates the collection unless it exists.
  absl::Status EnsureExists();
  absl::Status Refresh() const;

  absl::StatusOr<std::optional<StoredDocument>> GetDocument(const std::string& id) const;
  // Calls `visit` with each document, restricted to `keys`. Calls `on_start` first, and again
  // whenever a retry restarts the scan.
  absl::Status ScanDocuments(const std::vector<std::string>& keys,
                             absl::FunctionRef<void()> on_start,
                             absl::FunctionRef<absl::Status(const StoredDocument&)> visit) const;
  // Returns the `keys` that no stored document has. Stops reading once all are found.
  absl::StatusOr<std::vector<std::string>> FindAbsentKeys(std::vector<std::string> keys) const;

  Client& client() const { return *client_; }
  const std::string& name() const { return name_; }
  const RetryPolicy& retry() const { return retry_; }
  const Schema& schema() const { return schema_; }
  // Whether the collection existed when Open() was called.
  bool existed() const { return existed_; }

 private:
  Destination(Client& client, std::string name, v1::Schema requested, Schema schema,
              RetryPolicy retry);

  // Returns NOT_FOUND if the collection is missing.
  absl::StatusOr<Schema> FetchCompatibleSchema() const;

  Client* client_;
  std::string name_;
  v1::Schema requested_schema_;
  Schema schema_;
  RetryPolicy retry_;
  bool existed_ = false;
  bool exists_ = false;
};

}  // namespace fieldstone::indexer
