#include "shard/check/id_check.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "common/base/hash.h"
#include "shard/segment/bytes.h"

namespace fieldstone::shard {
namespace {

constexpr size_t kBuckets = size_t{1} << 16;

uint64_t HashIdEntry(std::string_view id, uint64_t sequence) {
  std::string pair(id);
  Append(pair, sequence);
  return StableHash(pair);
}

}  // namespace

IdCheck::IdCheck(const DocumentSnapshot& documents, CheckReport& report,
                 const std::stop_token& stop)
    : documents_(documents), report_(report), stop_(stop), bucket_sums_(kBuckets) {}

void IdCheck::AddDocument(uint64_t sequence, std::string_view id) {
  const uint64_t hash = HashIdEntry(id, sequence);
  GetBucket(hash) += hash;
}

void IdCheck::Finish() {
  const auto checkpoint = [this] {
    return stop_.stop_requested() || report_.is_full() ? absl::CancelledError() : absl::OkStatus();
  };
  std::string last_id;
  const absl::Status scanned = documents_.ScanIds([&](std::string_view id, uint64_t sequence) {
    const uint64_t hash = HashIdEntry(id, sequence);
    GetBucket(hash) -= hash;
    last_id = id;
    return checkpoint();
  });
  if (!scanned.ok()) {
    report_.AddDocumentProblem(absl::StrCat("the id index cannot be read",
                                            last_id.empty() ? "" : " after " + QuoteBytes(last_id),
                                            ": ", scanned.message()));
    return;
  }
  if (std::ranges::all_of(bucket_sums_, [](uint64_t sum) { return sum == 0; })) return;

  // The earlier scans have already reported any error that these encounter.
  documents_
      .ScanIds([&](std::string_view id, uint64_t sequence) {
        if (GetBucket(HashIdEntry(id, sequence)) != 0) LookUpDocument(id, sequence);
        return checkpoint();
      })
      .IgnoreError();
  documents_
      .Scan(0,
            [&](uint64_t sequence, std::string_view id, std::string_view /*json*/) {
              if (GetBucket(HashIdEntry(id, sequence)) != 0) LookUpId(id, sequence);
              return checkpoint();
            })
      .IgnoreError();
}

void IdCheck::LookUpDocument(std::string_view id, uint64_t sequence) {
  const absl::StatusOr<fieldstone::v1::Document> document = documents_.Read(sequence);
  if (document.ok() && document->id() == id) return;
  report_.AddDocumentProblem(
      absl::StrCat("the id index maps ", QuoteBytes(id), " to version ", sequence, ", which ",
                   document.ok() ? "has the id " + QuoteBytes(document->id())
                                 : absl::StrCat("cannot be read: ", document.status().message())));
}

void IdCheck::LookUpId(std::string_view id, uint64_t sequence) {
  const absl::StatusOr<fieldstone::v1::Document> found = documents_.Find(id);
  if (found.ok() && static_cast<uint64_t>(found->version()) == sequence) return;
  report_.AddDocumentProblem("the id index has no entry for " + FormatDocumentName(id, sequence));
}

}  // namespace fieldstone::shard
