#pragma once

#include <cstdint>
#include <stop_token>
#include <string_view>
#include <vector>

#include "shard/check/check_report.h"
#include "shard/storage/document_store.h"

namespace fieldstone::shard {

// Verifies that the id index maps to every stored document, and to nothing else. The two are in
// different orders, so the (id, sequence number) pairs of one side are hashed and added into
// buckets, and those of the other are subtracted. Only pairs in a nonzero bucket are looked up. Not
// thread-safe.
class IdCheck {
 public:
  // The arguments must outlive this.
  IdCheck(const DocumentSnapshot& documents, CheckReport& report, const std::stop_token& stop);

  void AddDocument(uint64_t sequence, std::string_view id);
  // Call it after every stored document has been added.
  void Finish();

 private:
  uint64_t& GetBucket(uint64_t hash) { return bucket_sums_[hash % bucket_sums_.size()]; }
  void LookUpDocument(std::string_view id, uint64_t sequence);
  void LookUpId(std::string_view id, uint64_t sequence);

  const DocumentSnapshot& documents_;
  CheckReport& report_;
  const std::stop_token& stop_;
  std::vector<uint64_t> bucket_sums_;
};

}  // namespace fieldstone::shard
