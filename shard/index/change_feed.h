#pragma once

#include <functional>

#include "absl/status/statusor.h"
#include "fieldstone/shard/v1/shard.pb.h"
#include "shard/storage/document_store.h"

// Bulk export of a collection's documents: a dump of one snapshot, and a resumable change feed.
namespace fieldstone::shard {

// Calls `send` with all documents, about a megabyte at a time, until it returns an error.
absl::Status DumpDocuments(const DocumentSnapshot& documents, const v1::DumpRequest& request,
                           const std::function<absl::Status(v1::DumpResponse&)>& send);

// Returns a page of a few megabytes of the changes after `from`. Applying the pages in order,
// starting from an empty cursor and reading each from the same or a newer snapshot, reproduces the
// documents, external versions and idempotency records of the last snapshot. The change log must
// have been enabled before the first snapshot.
absl::StatusOr<v1::ReadChangesResponse> ReadChanges(const DocumentSnapshot& documents,
                                                    const v1::ChangeCursor& from);

}  // namespace fieldstone::shard
