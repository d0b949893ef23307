#pragma once

#include <span>
#include <string>

#include "absl/status/status.h"
#include "common/base/deadline.h"
#include "common/query/compiled_query.h"
#include "common/schema/schema.h"
#include "fieldstone/v1/search.pb.h"

// Converts the fetched documents of hits to the view, keys and snippets that a request asks for.
namespace fieldstone::broker {

inline bool NeedsDocuments(const v1::SearchRequest& request) {
  return request.view() != v1::DOCUMENT_VIEW_UNSPECIFIED || !request.keys().empty() ||
         !request.snippets().empty();
}

// Returns whether FormatHitDocuments() would leave the hits unchanged.
inline bool ReturnsStoredJson(const v1::SearchRequest& request) {
  return request.view() == v1::DOCUMENT_VIEW_JSON && request.keys().empty() &&
         request.snippets().empty();
}

// Returns the value for SearchJob::keys.
google::protobuf::RepeatedPtrField<std::string> GetKeysToFetch(const v1::SearchRequest& request);

// Returns INVALID_ARGUMENT if the request's view, keys or snippets are invalid.
absl::Status ValidateHitFormat(const v1::SearchRequest& request, const Schema& schema);

// Replaces each hit's stored JSON by the requested snippets and view. `idf` has one element per
// query term.
absl::Status FormatHitDocuments(const v1::SearchRequest& request, const Schema& schema,
                                const CompiledQuery& query, std::span<const double> idf,
                                Deadline deadline, v1::SearchResponse& response);

}  // namespace fieldstone::broker
