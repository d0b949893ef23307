#pragma once

#include "absl/status/statusor.h"
#include "common/api/client.h"
#include "common/base/status_macros.h"

namespace fieldstone {

// Follows the page tokens of ListCollections, and returns all pages as one response.
inline absl::StatusOr<v1::ListCollectionsResponse> ListAllCollections(Client& client) {
  v1::ListCollectionsResponse all;
  v1::ListCollectionsRequest request;
  do {
    ASSIGN_OR_RETURN(const v1::ListCollectionsResponse page, client.ListCollections(request));
    all.mutable_collections()->MergeFrom(page.collections());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return all;
}

}  // namespace fieldstone
