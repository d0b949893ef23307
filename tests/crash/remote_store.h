#pragma once

#include <memory>
#include <string>

#include "common/api/client.h"
#include "tests/shard/fixtures/store.h"

namespace fieldstone::faults {

// The default collection of a server that has `shard_count` shards.
class RemoteStore final : public Store {
 public:
  RemoteStore(const std::string& address, size_t shard_count);

  absl::Status Write(const Batch& batch) override;
  absl::Status Refresh() override;
  absl::Status Compact() override;
  absl::StatusOr<std::string> Get(const std::string& id) override;
  absl::StatusOr<std::vector<std::string>> Search(const v1::SearchRequest& request) override;
  size_t GetShardForId(const std::string& id) const override;

 private:
  const std::unique_ptr<Client> client_;
  const size_t shard_count_;
};

}  // namespace fieldstone::faults
