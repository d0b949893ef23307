#pragma once

#include "absl/status/status.h"
#include "common/schema/schema.h"
#include "fieldstone/v1/document.pb.h"

// Converts a document's content between its `fields` and `json` forms. Shards store only `json`.
namespace fieldstone::broker {

// Returns INVALID_ARGUMENT if `view` is not a known DocumentView.
absl::Status CheckDocumentView(v1::DocumentView view);

// Converts `document` to its `json` form, unless it has that. Returns INVALID_ARGUMENT if it has no
// content, has a value that JSON cannot represent, or has an id, integer or keyword that a double
// may have rounded.
absl::Status FieldsToJson(const Schema& schema, v1::Document& document);

// Converts `document` to its `fields` form. Returns FAILED_PRECONDITION if a Struct cannot
// represent its JSON, as with a duplicate key.
absl::Status JsonToFields(const Schema& schema, v1::Document& document);

}  // namespace fieldstone::broker
